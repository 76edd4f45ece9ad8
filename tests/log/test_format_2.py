"""tests/data/format-2 was written by the product. Every release must open it: never remake it."""

import json
import shutil
from base64 import b64encode

import pytest

from gptcompact.log import reader
from gptcompact.log.store import Store
from tests.support.histories import notes
from tests.support.places import DATA
from tests.support.product import exported, is_summary_request, prose
from tests.support.talk import talk

SAMPLE = DATA / "format-2"
TASK = (
    "Count to 3,000 and change the greeting. Never push. Always use tabs. Always write in English."
)
FIRST_CHAPTER = "The user asked to count to 3,000 and to change the greeting; both were done."
PICTURE = f"data:image/png;base64,{b64encode(next(SAMPLE.glob('*.png')).read_bytes()).decode()}"


@pytest.fixture(autouse=True)
def copied(home):
    path = shutil.copytree(SAMPLE, home / "conversations" / "c")
    yield
    for file in set(SAMPLE.iterdir()) - {max(SAMPLE.glob("*.jsonl")), SAMPLE / "undone.json"}:
        assert (path / file.name).read_bytes() == file.read_bytes()


def test_its_history_is_whole():
    _, *messages = exported()
    texts = [message["content"] for message in messages]
    assert texts[0] == TASK and texts[2].split() == [str(n) for n in range(1, 3_001)]
    assert len(messages) == 26 and "A mistake." not in texts
    assert all(prose(n, 900) in texts for n in (1, 2, 3, 4))
    assert PICTURE in json.dumps(messages)


def test_its_state_its_record_and_its_facts_are_read(home):
    folder = Store(home).folder("c")
    log = reader.read_newest(folder)
    state, record = log.state, log.messages[1].record
    assert (state.pins, state.model.effort, state.compactions) == (("Hats on.",), "low", 2)
    assert [rule.text for rule in state.dropped_rules] == ["Always write in English."]
    assert [(load.path, load.id) for load in state.skills] == [
        ("/project/.agents/skills/tidy/SKILL.md", "1.20")
    ]
    assert [(rule.id, rule.text) for rule in record.rules] == [("1.4", "Never push.")]
    assert [(chapter.first, chapter.text) for chapter in record.chapters] == [
        ("1.4", FIRST_CHAPTER),
        ("4.6", "The user now allows spaces."),
    ]
    file = next(excerpt for excerpt in record.excerpts if excerpt.path == "/project/app.py")
    assert dict(zip(file.numbers, file.lines, strict=True))[2] == '    return "Welcome, " + name'
    history = list(reader.history(folder, state))
    ran, called, read, changed, loaded, shown = (m.facts for m in history if m.facts)
    assert (ran.action, ran.command, ran.exit_code) == ("run", "seq 3000", 0)
    assert (read.action, read.path, read.lines) == ("read", "/project/app.py", (1, 2))
    assert (changed.action, changed.lines) == ("change", (2, 2)) and changed.digest != read.digest
    assert (called.action, loaded.action, shown.path) == ("call", "skill", "/project/dot.png")
    assert history[1].reasoning.data == {"reasoning_content": "seq will do."}


def test_it_goes_on_and_back(server):
    server.respond = lambda request: notes() if is_summary_request(request) else "Fine."
    with talk(server, name="c", context_window=8_000) as user:
        user.enter("Go on.")
        assert [m["images"] for m in server.requests[-1].messages if "images" in m] == [[PICTURE]]
        user.enter(prose(5, 1_500))
        user.enter("/compact")
        user.enter("And on.")
        assert user.session.conversation.state.compactions == 3
        sent = server.requests[-1].text
        assert all(kept in sent for kept in ("Never push.", "Hats on.", FIRST_CHAPTER))
        assert not any(gone in sent for gone in ("use tabs", "in English", "A mistake."))
        assert "3000" in user.enter("/recall 1.7")
        for _ in range(3):
            user.enter("/compact --undo")
        assert user.session.conversation.messages[1].content == TASK
