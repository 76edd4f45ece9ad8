"""What a compaction, its undoing and a change of model do with secrets, rules and room."""

from pathlib import Path

import pytest

from gptcompact.errors import Failure
from gptcompact.events import Compaction
from gptcompact.points import BeforeCompaction, Summary
from tests.support.histories import notes
from tests.support.product import is_summary_request, prose
from tests.support.talk import talk

pytestmark = pytest.mark.usefixtures("both_counts")

TOKEN = "ghp_A1b2C3d4E5f6G7h8I9j0"
SOURCE = "first_setting = 1\nsecond_setting = 2\n"


@pytest.fixture(autouse=True)
def with_a_secret(server, monkeypatch, home):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    server.respond = lambda request: notes() if is_summary_request(request) else "Fine."


@pytest.fixture
def chat(server, both_counts):
    with talk(server, yes=True, context_window=8_000) as opened:
        yield opened


def compacted(chat, *replies):
    for n in range(3):
        chat.enter(prose(n, 600))
    chat.server.queue(*replies)
    chat.enter("/compact")
    return chat.session.conversation.messages[1]


def test_a_secret_in_the_models_notes_is_redacted(chat):
    assert "It is [redacted]." in compacted(chat, notes(f"It is {TOKEN}.")).content


def test_a_secret_in_a_plugins_summary_is_redacted(server):
    def register(registries):
        registries.hooks.add("notes", BeforeCompaction, lambda *_: Summary(f"It is {TOKEN}."))

    with talk(server, context_window=8_000, plugins=[register]) as chat:
        assert "It is [redacted]." in compacted(chat).content


def test_a_secret_in_a_file_that_is_quoted_from_the_disk_is_redacted(chat):
    Path("app.py").write_text(f"{SOURCE}deploy_with = '{TOKEN}'\n")
    chat.use("read", path="app.py")
    text = compacted(chat, notes(pointers=["app.py"])).content
    assert "3\tdeploy_with = '[redacted]'" in text and TOKEN not in text


@pytest.mark.parametrize("inside", [True, False])
def test_a_file_that_became_a_link_to_one_outside_is_not_quoted(chat, tmp_path, inside):
    path = Path("app.py").resolve() if inside else tmp_path / "app.py"
    path.write_text(SOURCE)
    chat.use("read", path=str(path))
    (tmp_path / "private.py").write_text(f"{SOURCE}later on came the walrus\n")
    path.unlink()
    path.symlink_to(tmp_path / "private.py")
    assert "walrus" not in compacted(chat, notes(pointers=[str(path)])).content


def test_a_dropped_rule_stays_dropped_when_its_message_is_judged_again(chat):
    chat.enter("Force pushing is banned here.")
    reply = notes(rules=["keep: Force pushing is banned"])
    assert compacted(chat, reply).record.rules
    chat.enter("/rules drop 1")
    chat.enter("/compact --undo")
    chat.server.queue(reply)
    chat.enter("/compact")
    assert "holds no rules" in chat.enter("/rules")


def compactions(chat):
    return sum(isinstance(event, Compaction) for event in chat.events)


def test_a_compaction_that_was_taken_back_waits_until_the_window_is_full(server):
    with talk(server, context_window=8_000, threshold=0.5, strategy="rules") as chat:
        while not compactions(chat):
            chat.enter(prose(1, 150))
        chat.enter("/compact --undo")
        chat.enter("Go on.")
        assert compactions(chat) == 1
        for _ in range(15):
            chat.enter(prose(1, 150))
        assert compactions(chat) > 1


def test_pins_that_fit_one_by_one_cannot_fill_the_window_together(chat):
    with pytest.raises(Failure, match="would leave no room"):
        for n in range(12):
            chat.enter(f"/pin {n}: {prose(n, 500)}")
    chat.enter("Go on.")
    assert all(pin in chat.server.requests[-1].text for pin in chat.session.conversation.state.pins)


def test_a_new_pin_is_no_part_of_a_large_input(chat):
    chat.enter(f"/pin {prose(1, 900)}")
    chat.enter("Sum it up.", material=prose(2, 9_000))
    *parts, last = chat.server.requests
    assert prose(1, 900) in last.text and prose(1, 900) not in parts[0].text


def test_an_undo_takes_back_what_its_turn_did_to_the_todos(chat):
    chat.use("todo", items=["Count the sheep"])
    chat.use("todo", items=["Shear the sheep"])
    chat.enter("/undo")
    assert chat.enter("/todo") == "[ ] Count the sheep"


def test_a_window_that_one_model_taught_does_not_hold_for_another(server):
    server.window = 4_000
    with talk(server, name="c", context_window=100_000) as chat:
        while not server.overflows:
            chat.enter(prose(1, 500))
        assert "window 4,000" in chat.enter("/model")
    with talk(server, name="c", model="other", context_window=100_000) as chat:
        assert "window 100,000" in chat.enter("/model")
