"""A header stays small however long the conversation, and format 1 goes on."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.log import reader
from gptcompact.log.conversation import Conversation
from gptcompact.log.forks import rewind, undo_compaction
from gptcompact.log.records import SkillLoad, State
from gptcompact.log.store import Store
from gptcompact.messages import Message, position
from gptcompact.search import Index
from tests.support.places import DATA
from tests.support.talk import talk

FORMAT_1 = DATA / "format-1"


def started():
    return Conversation.start([Message("system", "Be brief.")], State())


def compact(conversation):
    state = conversation.state.compacted(conversation.log.number + 1)
    conversation.fork("manual", conversation.messages[:1], state)


def say_and_undo(conversation, text):
    log, line = position(conversation.append(Message("user", text)).id)
    rewind(conversation, (log, line - 1), "undo")


def said(folder):
    return [m.content for m in reader.history(folder, reader.read_newest(folder).state)]


def test_compactions_undos_and_skills_do_not_pile_up_in_a_header():
    conversation, sizes = started(), []
    for n in range(100):
        load = SkillLoad("SKILL.md", conversation.append(Message("user", f"kept {n}")).id)
        conversation.update(skills=(*conversation.state.skills, load))
        say_and_undo(conversation, "mistake")
        compact(conversation)
        sizes.append(len(conversation.folder.first_line(reader.log_name(conversation.log.number))))
    assert sizes[-1] - sizes[10] < 10  # Only numbers got longer.
    assert conversation.state.compactions == 100
    assert [load.id for load in conversation.state.skills] == ["1.3", load.id]
    assert said(conversation.folder) == [f"kept {n}" for n in range(100)]


def test_compactions_are_taken_back_one_by_one():
    conversation = started()
    for text in "abc":
        conversation.append(Message("user", text))
        compact(conversation)
    for standing, context in [((2, 3), "c"), ((1, 2), "bc"), ((0, 0), "abc")]:
        undo_compaction(conversation)
        assert (conversation.state.compactions, conversation.state.last_compaction) == standing
        assert "".join(message.content for message in conversation.messages[1:]) == context


@pytest.mark.parametrize("left", [None, b"", b"[]", b"[[1]]", b"\xff"])
def test_what_was_undone_stays_so_when_its_file_is_harmed(home, left):
    conversation = Store(home).save(started().folder, "c")
    for n in range(3):
        conversation.append(Message("user", f"kept {n}"))
        say_and_undo(conversation, "mistake")
    conversation.close()
    file = conversation.folder.path / reader.UNDONE_FILE
    file.unlink() if left is None else file.write_bytes(left)
    assert said(conversation.folder) == ["kept 0", "kept 1", "kept 2"]
    assert not Index(None).search("mistake", {"c": conversation.folder})


def test_an_undo_that_died_before_its_log_took_nothing_back(home):
    conversation = Store(home).save(started().folder, "c")
    say_and_undo(conversation, "mistake")
    say_and_undo(conversation, "kept")
    conversation.close()
    Path(conversation.log_path).unlink()
    assert said(conversation.folder) == ["kept"]


places = st.tuples(st.integers(1, 3), st.integers(1, 4))


@given(ranges=st.lists(st.tuples(places, places), max_size=5), at=places)
def test_an_id_is_undone_if_any_range_holds_it(ranges, at):
    expected = any(start <= at <= end for start, end in ranges)
    assert reader.is_undone(State(undone=tuple(ranges)), "{}.{}".format(*at)) == expected


def test_a_conversation_of_format_1_goes_on_in_a_new_log(server, home):
    path = shutil.copytree(FORMAT_1, home / "conversations" / "c")
    folder = Store(home).folder("c")
    before, old = said(folder), reader.read_newest(folder)
    opened = Store(home).open("c")
    opened.update(pins=("New.",))
    opened.close()
    assert opened.messages == old.messages and opened.state.undone == old.state.undone != ()
    assert json.loads((path / "000004.jsonl").read_text().splitlines()[0])["format"] == 2
    with talk(server, name="c") as user:
        assert user.session.conversation.state.compactions == 1
        user.enter("/compact --undo")
        user.enter("Go on.")
    assert "Count to 3,000." in server.requests[-1].text
    assert said(folder)[: len(before)] == before and "A mistake." not in said(folder)
    assert all((path / file.name).read_bytes() == file.read_bytes() for file in FORMAT_1.iterdir())
