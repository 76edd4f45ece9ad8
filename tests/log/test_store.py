"""Naming and removing conversations."""

import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from gptcompact.cli.stored import rm
from gptcompact.errors import Failure
from gptcompact.log.conversation import Conversation
from gptcompact.log.folder import copy_files
from gptcompact.log.records import State
from gptcompact.log.store import Store
from gptcompact.messages import Message
from gptcompact.search import Index, database
from tests.support.talk import talk


def draft(text):
    return Conversation.start([Message("user", text)], State()).folder


def stocked(home, names):
    store = Store(home)
    for name in names:
        store.save(draft(f"walrus {name}"), name).close()
    assert Index(store.index_path).search("walrus", store.folders())
    return store


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("command", "name"), [("echo tall ships", "echo-tall-ships"), ("seq 99999", "seq")]
)
def test_a_conversation_that_starts_with_a_command_is_named_from_it(server, command, name):
    with talk(server) as user:
        user.enter(f"!{command}")
        assert user.session.store.names() == [name]


def test_many_names_rewrite_the_index_once_and_a_busy_one_stops_no_other(home, monkeypatch):
    store, scrubs = stocked(home, ["doomed1", "busy", "doomed2"]), []
    scrub = database.scrub
    monkeypatch.setattr(database, "scrub", lambda db: scrubs.append(scrub(db)))
    held = store.open("busy")
    result = CliRunner().invoke(rm, ["doomed1", "busy", "doomed2"])
    held.close()
    assert result.output == "Removed doomed1.\nRemoved doomed2.\n"
    assert "'busy' is open" in str(result.exception)
    assert store.names() == ["busy"] and len(scrubs) == 1 and b"doomed" not in on_disk(home)


def test_removals_at_once_each_tell_the_truth(home):
    names = [f"doomed{n}" for n in range(24)]
    store = stocked(home, [*names, "kept"])

    def remove(name):
        try:
            store.remove(name)
        except Failure as failure:
            return str(failure)
        store.sweep()
        Index(store.index_path).forget(name)
        return name

    with ThreadPoolExecutor(24) as pool:
        told = list(pool.map(remove, sorted(names * 2)))
    assert sorted(text for text in told if text in names) == sorted(names)
    assert sum(text.startswith("There is no conversation") for text in told) == len(names)
    assert [path.name for path in store.root.iterdir()] == ["kept"]
    assert b"doomed" not in on_disk(home) and b"walrus kept" in store.index_path.read_bytes()


def test_a_sweep_takes_what_a_crash_left_and_spares_what_is_being_made(home):
    store = stocked(home, ["kept"])
    for name in (".new-dead", ".new-unlocked-yet"):
        (store.root / name).mkdir()
    (store.root / ".new-dead" / "000001.jsonl").write_text("doomed")
    _, release = store.create(lambda new: (copy_files(draft("hi"), new), store.sweep()), "new", "")
    release()
    assert {path.name for path in store.root.iterdir()} == {"kept", "new", ".new-unlocked-yet"}


def test_an_rm_that_died_before_it_rewrote_the_index_is_made_up_for(home):
    store = stocked(home, ["doomed", "kept"])
    store.remove("doomed")
    db = database.open_index(store.index_path, 1)
    database.forget(db, ["doomed"])
    db.close()
    assert b"doom" in on_disk(home)
    Index(store.index_path).forget()
    assert b"doom" not in on_disk(home)


def test_a_conversation_that_goes_just_before_it_is_locked_is_said_to_be_removed(home, monkeypatch):
    store, flock = stocked(home, ["doomed"]), fcntl.flock

    def flock_after_removal(file, how):
        monkeypatch.setattr(fcntl, "flock", flock)
        store.remove("doomed")
        flock(file, how)

    monkeypatch.setattr(fcntl, "flock", flock_after_removal)
    with pytest.raises(Failure, match="has just removed 'doomed'"):
        store.open("doomed")
    assert not list(store.root.iterdir())
