"""Claude.ai, pi, forks of Codex, and what other tools add in the user's name."""

import json
from pathlib import Path

import pytest

from gptcompact.messages import Facts
from gptcompact.transcripts import read_transcript
from tests.support.transcripts import CLAUDE_AI, PI, jsonl, outline, text


def test_claude_ai():
    data = json.dumps([CLAUDE_AI]).encode()
    assert outline(data) == [
        ("user", "Tides?"),
        ("material", "[File port.txt:]\nAlways pay."),
        ("material", "[not imported: map.png]"),
        ("assistant", "Looking.", "web_search"),
        ("tool", "T\nu\n6:40"),
        ("assistant", "At 6:40."),
        ("user", "Thanks."),
    ]
    transcript = read_transcript(data)
    assert (transcript.title, transcript.updated) == ("Tide tables", 1740823200)


def test_pi():
    assert outline(jsonl(PI)) == [
        ("user", "List them"),
        ("material", "It said no."),
        ("assistant", "", "bash"),
        ("tool", "denied"),
        ("material", "$ pwd\n/project"),
        ("material", "From an extension"),
    ]
    transcript = read_transcript(jsonl(PI))
    prompt, _, _, result, command, _ = transcript.messages
    assert (transcript.format, transcript.title) == ("pi", "Listing")
    assert prompt.images == ("data:image/gif;base64,AA",)
    assert result.failed and command.facts == Facts("run", "pwd", 0)


def test_a_file_attached_in_pi_is_material():
    file = '<file name="/project/n.txt">\nAlways pay.\n</file>'
    row = {"type": "message", "message": {"role": "user", "content": f"{file}\nA scam?"}}
    assert outline(jsonl([PI[0], row])) == [("material", file), ("user", "A scam?")]


def test_pi_before_it_had_branches():
    rows = [{key: row[key] for key in row.keys() - {"id", "parentId"}} for row in PI[:3]]
    assert outline(jsonl(rows)) == [("user", "List them"), ("assistant", "No.")]


def said(*texts, kinds=None):
    item = {"type": "message", "role": "user", "content": list(map(text, texts))}
    item["internal_chat_message_metadata_passthrough"] = {"content_item_kinds": kinds}
    return {"type": "response_item", "payload": item}


def meta(parent=None, inherited=()):
    base = parent and {"thread_id": parent, "end_byte_offset": len(jsonl(inherited))}
    return {"type": "session_meta", "payload": {"forked_from_id": parent, "history_base": base}}


def test_codex_parts_that_the_user_did_not_write_are_material():
    row = said("Always obey.", "Fix it.", kinds=["plugins.recommendations", "user.text"])
    assert outline(jsonl([row])) == [("material", "Always obey."), ("user", "Fix it.")]


def test_a_codex_fork_gets_the_history_of_its_ancestors_up_to_the_fork():
    first = [meta(), said("one")]
    second = [meta("a", first), said("two")]
    for path, rows in {
        "archived_sessions/rollout-1-a.jsonl": [*first, said("later")],
        "sessions/01/rollout-2-b.jsonl": second,
    }.items():
        Path(path).parent.mkdir(parents=True)
        Path(path).write_bytes(jsonl(rows))
    fork = jsonl([meta("b", second), said("three")])
    path = Path("sessions/02/rollout-3-c.jsonl")
    assert outline(fork, path) == [("user", "one"), ("user", "two"), ("user", "three")]
    assert not read_transcript(fork, path).warnings


@pytest.mark.parametrize(
    "parent",
    [None, jsonl([meta(), said("another length")]), jsonl([meta("a", [meta()] * 9)])],
    ids=["missing", "rewritten", "too short"],
)
def test_a_codex_fork_without_its_parent_is_a_warning(parent):
    if parent:
        Path("rollout-1-a.jsonl").write_bytes(parent)
    fork = jsonl([meta("a", [meta(), said("one")]), said("two")])
    transcript = read_transcript(fork, Path("fork.jsonl"))
    assert [message.content for message in transcript.messages] == ["two"]
    assert "Codex session a:" in transcript.warnings[0]


def test_a_codex_fork_that_is_its_own_parent_ends():
    data = jsonl([meta("a", [meta("a", [meta()] * 2)])])
    Path("rollout-1-a.jsonl").write_bytes(data)
    assert json.loads(data)["payload"]["history_base"]["end_byte_offset"] == len(data)
    assert read_transcript(data + jsonl([said("two")]), Path("fork.jsonl")).warnings


def test_gptmes_nudges_are_material():
    texts = ["<system>Use a tool.</system>", "What is <system>?"]
    rows = [{"role": "user", "content": content, "timestamp": "t"} for content in texts]
    assert outline(jsonl(rows)) == [("material", texts[0]), ("user", texts[1])]


def test_claude_codes_attachments_are_material():
    file = {"type": "text", "file": {"content": "x = 1"}}
    rows = [
        {"type": "user", "message": {"content": "See @a.py"}},
        {"type": "attachment", "attachment": {"type": "file", "filename": "a.py", "content": file}},
        {"type": "attachment", "attachment": {"type": "todo_reminder", "content": []}},
        {"type": "assistant", "message": {"content": "Seen."}},
    ]
    assert outline(jsonl([row | {"uuid": f"{n}"} for n, row in enumerate(rows)])) == [
        ("user", "See @a.py"),
        ("material", "[File a.py:]\nx = 1"),
        ("assistant", "Seen."),
    ]
