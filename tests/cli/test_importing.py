import json
from pathlib import Path

import pytest

from gptcompact.cli.importing import import_files
from gptcompact.errors import Failure, UsageFailure
from gptcompact.transcripts import archives
from tests.support.product import run
from tests.support.samples import zipped
from tests.support.transcripts import CLAUDE_AI, PI, jsonl


def chatgpt(*titles):
    message = {"author": {"role": "user"}, "content": {"parts": ["Hello."]}}
    return json.dumps([{"title": t, "mapping": {"a": {"message": message}}} for t in titles])


EXPORT = {
    "conversations-001.json": chatgpt("Three"),
    "conversations-000.json": chatgpt("One", "Two"),
    "shared_conversations.json": "[{}]",
    "._conversations-000.json": "\0",
    "chat.html": "<html>",
}


def stored(home):
    return sorted(path.name for path in home.glob("conversations/*"))


def test_several_downloads_at_once_can_be_searched():
    Path("chatgpt.zip").write_bytes(zipped(EXPORT))
    Path("pi.jsonl").write_bytes(jsonl(PI))
    claude = zipped({"data/conversations.json": json.dumps([CLAUDE_AI]), "users.json": "[]"})
    done = run("import", "chatgpt.zip", "-", "pi.jsonl", stdin=claude)
    assert done.out.split() == ["one", "two", "three", "tide-tables", "listing"]
    assert done.err.startswith("Imported 5 conversations with 16 messages from ChatGPT and Claude")
    assert "tide-tables" in run("search", "6:40").out


def test_an_export_that_was_unpacked_or_packed_twice(home, capsys):
    Path("export").mkdir()
    for name, content in EXPORT.items():
        Path("export", name).write_text(content)
    Path("a.zip").write_bytes(zipped({"Activity/Conversations__1.zip": zipped(EXPORT)}))
    import_files(["export", "a.zip"], "")
    assert capsys.readouterr().out.split() == ["one", "two", "three"] * 2
    assert stored(home) == ["one", "three", "two"]


def test_a_second_import_brings_only_what_is_new_changed_or_named(home, capsys):
    Path("a.json").write_text(chatgpt("One", "Two"))
    import_files(["a.json"], "")
    Path("a.json").write_text(chatgpt("One", "Two", "Three"))
    Path("b.json").write_text(chatgpt("One").replace("Hello.", "Hello again."))
    import_files(["a.json", "b.json"], "")
    assert "Skipped 2 conversations: imported before" in capsys.readouterr().err
    import_files(["b.json"], "copy")
    assert stored(home) == ["copy", "one", "one-2", "three", "two"]


def test_a_bad_file_does_not_hold_up_the_others(home, capsys):
    Path("history.md").write_text("# aider chat started")
    Path("pi.jsonl").write_bytes(jsonl(PI))
    with pytest.raises(Failure, match="2 files of 3"):
        import_files(["history.md", "gone.json", "pi.jsonl"], "")
    assert stored(home) == ["listing"]
    first, second, _ = capsys.readouterr().err.splitlines()
    assert first.startswith("history.md: The file holds no conversation in a known format.")
    assert second == "gone.json: No such file or directory."


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"memories.json": "[]"}), "no conversations.json"),
        (zipped(EXPORT)[:-40], "Download it again"),
        (zipped({"conversations.json": " " * 2_000}), "unpack to more than"),
    ],
    ids=["other", "cut", "large"],
)
def test_a_bad_archive_says_why(data, cause, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 1_000)
    Path("a.zip").write_bytes(data)
    with pytest.raises(Failure, match=cause):
        import_files(["a.zip"], "")


def test_one_name_cannot_serve_many(home):
    Path("a.zip").write_bytes(zipped(EXPORT))
    with pytest.raises(UsageFailure, match="3 conversations"):
        import_files(["a.zip"], "mine")
    assert not stored(home)


def test_a_terminal_is_shown_progress(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    Path("a.json").write_text(chatgpt("One", "Two"))
    import_files(["a.json"], "")
    shown = capsys.readouterr().err
    assert "Reading a.json 50%" in shown and "Saving 50%" in shown
