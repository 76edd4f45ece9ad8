"""config.toml, and the order of flag, environment, conversation and file."""

import re
from pathlib import Path

import pytest

from gptcompact.config import ModelChoice as Choice
from gptcompact.config import ProviderConfig, Settings
from gptcompact.config.file import load_settings, save_values
from gptcompact.errors import Failure, UsageFailure
from gptcompact.session.choice import choose_model
from tests.support.places import DOCS
from tests.support.product import chat, configure, run, script

PAGE = (DOCS / "config.md").read_text()
URL, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def load(data):
    Path("config.toml").write_bytes(data.encode())
    return load_settings(Path("config.toml"))


def test_the_example_of_the_docs_loads():
    assert load(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]).hooks


def test_a_file_as_people_save_it():
    text = '\ufeff\r\nCompaction = "Model"\r\n\r\ncontext-window = "32K"\r\nthreshold = "70%"'
    assert load(text) == Settings(compaction="model", context_window=32_000, threshold=0.7)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('modle = "x"', "Did you mean model?"),
        ('[providers.x]\nbase_ulr = "x"', "x: unknown key 'base_ulr'. Did you mean base_url?"),
        ('[[hooks]]\nevent = "pre_compcat"\ncommand = "x"', "Did you mean pre_compact?"),
        ('[[hooks]]\nevent = "turn_end"', "the key command is missing"),
        ("max_steps = true", "whole number"),
        ("max_cost = nan", "above 0"),
        ("context_window = 32", "32k"),
        ("\nmodel = x", "line 2"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(UsageFailure, match=re.escape(said)):
        load(text)


def test_a_flag_beats_the_environment_which_beats_the_file(server, home, monkeypatch):
    configure(home, f'model = "from-file"\nbase_url = "{server.url}"')
    run("chat", "a")
    configure(home, f'model = "from-file"\nbase_url = "{URL}"')
    monkeypatch.setenv("GPTCOMPACT_MODEL", "from-env")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    run("chat", "b")
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    chat(server, "c")
    assert [r.body["model"] for r in server.requests] == ["from-file", "from-env", "test-model"]


@pytest.mark.parametrize(
    ("flags", "stored", "expected"),
    [
        (Choice(), Choice("x", OTHER, None, 4_000), Choice("x", OTHER, None, 4_000)),
        (Choice("y"), Choice("x", OTHER, None, 4_000), Choice("y", OTHER)),
        (Choice("y"), Choice("ollama/x"), Choice("ollama/y")),
        (Choice("gpt-5.5"), Choice("ollama/x"), Choice("gpt-5.5")),
        (Choice("groq/y"), Choice("x", OTHER), Choice("groq/y")),
        (Choice("groq/y"), Choice(), Choice("groq/y")),
        (Choice("local"), Choice(), Choice("local")),
        (Choice(base_url=OTHER), Choice("groq/y"), Choice("", OTHER)),
    ],
)
def test_a_provider_is_never_paired_with_another_ones_server(flags, stored, expected):
    assert choose_model(flags, stored, Settings(model="mine", base_url=URL)) == expected


def test_a_gateway_is_left_only_by_naming_another_provider():
    settings = Settings(providers={"corp": ProviderConfig(URL)})
    assert choose_model(Choice("gpt-5.5"), Choice("corp/x"), settings) == Choice("corp/gpt-5.5")
    assert choose_model(Choice("openai/o3"), Choice("corp/x"), settings) == Choice("openai/o3")


def test_autocompact_is_saved_and_comments_stay(server, home):
    configure(home, '# Mine.\nCompaction = "auto"\n[providers.x]\nbase_url = "http://x"\n')
    script(server, ["/autocompact off 60%"])
    assert (home / "config.toml").read_text().startswith("# Mine.\n")
    [event] = script(server, ["/autocompact"], "--json").of_type("output")
    assert event["data"] == {"compaction": "off", "threshold": 0.6}
    assert "Did you mean model?" in script(server, ["/autocompact modle"], expect=2).err


@pytest.mark.parametrize(
    ("encoding", "newline"), [("latin-1", "\n"), ("cp1252", "\r\n"), ("utf-8-sig", "\r\n")]
)
def test_saving_changes_no_other_byte(encoding, newline):
    text = '# Für später: größere Blöcke.\nsystem = "Grüße höflich."\nthreshold = 0.5\n'
    path = Path("config.toml")
    path.write_text(text, encoding, newline=newline)
    warnings = []
    assert load_settings(path, warnings.append).system == "Grüße höflich."
    assert len(warnings) == (encoding != "utf-8-sig")
    save_values(path, {"threshold": 0.7, "compaction": "off"})
    expected = text.replace("0.5", "0.7") + 'compaction = "off"\n'
    assert path.read_bytes() == expected.replace("\n", newline).encode(encoding)


def test_utf_16_is_read_but_never_rewritten():
    path, data = Path("config.toml"), "memory = true\n".encode("utf-16")
    path.write_bytes(data)
    assert load_settings(path).memory
    with pytest.raises(Failure, match="Save it as UTF-8"):
        save_values(path, {"threshold": 0.7})
    assert path.read_bytes() == data


def test_autocompact_on_a_latin_1_file_names_the_guess_and_keeps_the_bytes(server, home):
    home.mkdir()
    (home / "config.toml").write_bytes(data := "# Für später.\n".encode("latin-1"))
    assert "is not valid UTF-8. It was read as" in script(server, ["/autocompact off"]).err
    assert (home / "config.toml").read_bytes().startswith(data)
