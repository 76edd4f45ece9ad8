"""The model is asked for notes no more often, and on no more, than is needed."""

from itertools import count
from pathlib import Path

import pytest

from gptcompact.compaction.job import NotesJob
from gptcompact.session.meter import measure
from tests.support.histories import notes
from tests.support.product import is_summary_request, prose
from tests.support.talk import talk

CHAPTER = "The herons were counted."


@pytest.fixture
def chat(server):
    turns = count()
    server.respond = lambda r: notes(CHAPTER) if is_summary_request(r) else prose(next(turns), 250)
    with talk(server, interactive=True, yes=True, context_window=16_000) as opened:
        yield opened


@pytest.fixture
def asked(monkeypatch):
    """What each job for notes was given, noted before its thread has sent anything."""
    jobs = []

    def spy(work, send):
        jobs.append(work())
        return NotesJob(work, send)

    monkeypatch.setattr("gptcompact.compaction.run.NotesJob", spy)
    return jobs


def record_text(chat):
    message = chat.session.conversation.messages[1]
    assert message.kind == "record"
    return message.content


@pytest.mark.parametrize(("command", "jobs"), [("/compact", 1), ("/compact the goats", 2)])
def test_compact_uses_the_notes_from_the_background_unless_it_has_a_focus(
    chat, asked, command, jobs
):
    while not asked:
        chat.enter("And then?")
    chat.enter(command)
    assert len(asked) == jobs and CHAPTER in record_text(chat)


@pytest.mark.parametrize(("turns", "jobs"), [(0, 1), (1, 1), (6, 2)])
def test_the_notes_of_a_preview_serve_until_much_more_is_said(chat, asked, turns, jobs):
    for _ in range(8):
        chat.enter("And then?")
    chat.enter("/compact --preview")
    for n in range(turns):
        chat.enter(f"What of goat {n}?")
    chat.enter("/compact")
    assert len(asked) == jobs and CHAPTER in record_text(chat)
    assert not turns or f"goat {turns - 1}" in str(chat.session.conversation.messages)


def test_notes_leave_out_a_large_attachment_that_waits_for_its_answer(chat, asked):
    while measure(chat.session).used < 7_000:
        chat.enter("And then?")
    Path("big.txt").write_text(f"{prose(1, 2_500)}\nThe walrus came.\n{prose(2, 2_500)}")
    chat.enter("Sum up @big.txt")
    assert asked and "walrus" not in str(asked[0].messages)
    assert any("walrus" in r.text for r in chat.server.requests if not is_summary_request(r))
