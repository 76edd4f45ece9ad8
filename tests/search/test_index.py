"""The index is a cache: whatever happens to it or to the logs, results are true."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from gptcompact.log.conversation import Conversation
from gptcompact.log.records import State
from gptcompact.messages import Message
from gptcompact.search import Index, source, workload
from gptcompact.search import index as index_module
from tests.support.stocked import Library


@pytest.fixture
def library(home):
    return Library(home)


def test_the_file_is_made_on_first_use_and_is_private(library):
    library.save("a", "walrus")
    library.index.forget("other")
    assert not library.path.exists()
    assert library.find("walrus") == [("a", "walrus")]
    assert library.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("query", ["walrus", "alru", "wa"])
def test_only_the_given_conversations_are_searched(library, query):
    for name in "abc":
        library.index.update(name, library.save(name, f"walrus {name}").folder)
    assert library.find(query, "a", "c") == [("a", "walrus a"), ("c", "walrus c")]


def test_an_unchanged_conversation_is_not_read_again(library, monkeypatch):
    conversation = library.save("a", "walrus")
    library.find("walrus")
    monkeypatch.delattr(type(conversation.folder), "open")
    assert library.find("walrus") == [("a", "walrus")]


def test_new_messages_are_found_and_undone_ones_are_not(library):
    conversation = library.save("a", "walrus one")
    library.find("walrus")
    conversation.append(Message("user", "walrus two"))
    assert len(library.find("walrus")) == 2
    state = replace(conversation.state, undone=(((1, 3), (1, 3)),))
    conversation.fork("undo", conversation.messages[:1], state)
    assert library.find("walrus") == [("a", "walrus one")]


def test_a_new_life_of_a_name_shows_nothing_of_the_old(library):
    for word in ("walrus", "badger"):
        conversation = library.save("a", "the same")
        conversation.append(Message("user", "shortened"), f"a {word}")
        assert library.find("walrus badger") == [("a", f"a {word}")]
        shutil.rmtree(conversation.folder.path)


def test_an_older_log_that_was_edited_is_read_again(library):
    conversation = library.save("a", "walrus")
    conversation.fork("manual", [])
    library.find("walrus")
    log = conversation.folder.path / "000001.jsonl"
    log.write_bytes(log.read_bytes().replace(b"walrus", b"a badger"))
    assert library.find("walrus badger") == [("a", "a badger")]


def test_unsaved_conversations_never_reach_the_file(library):
    saved = library.save("a", "a saved walrus")
    for word in ("badger", "beaver"):
        unsaved = Conversation.start([Message("user", f"{word} walrus")], State())
        hits = library.index.search("walrus", {"a": saved.folder, "": unsaved.folder})
        assert {hit.text for hit in hits} == {"a saved walrus", f"{word} walrus"}
        assert word.encode() not in library.stored()


def set_version(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version=7")


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"rubbish" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:9_000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"a walrus", b"a badger")),
        lambda path: (path.unlink(), path.mkdir()),
        set_version,
    ],
)
def test_a_harmed_index_gives_the_same_results(library, harm):
    library.save("a", "a walrus")
    library.find("walrus")
    harm(library.path)
    assert library.find("walrus") == [("a", "a walrus")]


def test_an_index_that_another_process_holds(library, monkeypatch):
    monkeypatch.setattr(index_module, "WAIT_SECONDS", 0.01)
    conversation = library.save("a", "a badger")
    library.find("badger")
    conversation.append(Message("user", "a walrus"))
    with closing(sqlite3.connect(library.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert library.find("walrus") == [("a", "a walrus")]
        assert library.index.related("the walrus?", "a", conversation.folder, 1, ())
        library.index.forget("a")
        assert b"badger" not in library.stored()


def test_damage_is_reported_and_the_rest_is_searched(library):
    library.save("good", "walrus")
    (library.save("headless", "walrus").folder.path / "000001.jsonl").write_text("{\n")
    log = library.save("holed", "walrus one", "lost", "walrus two").folder.path / "000001.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"lost"', b'"lo') + b'{"type": "mess')
    (library.store.root / "empty").mkdir()
    for _ in range(2):
        library.warnings.clear()
        assert [name for name, _ in library.find("walrus")] == ["good", "holed", "holed"]
        empty, headless, holed = sorted(library.warnings)
        assert "no log" in empty and "line 1" in headless and "line 3" in holed


def test_a_torn_line_is_indexed_once_it_is_whole(library):
    log = library.save("a", "walrus one", "walrus two").folder.path / "000001.jsonl"
    data = log.read_bytes()
    for end, count in [(-9, 1), (-1, 2), (None, 2)]:
        log.write_bytes(data[:end])
        assert len(library.find("walrus")) == count
    assert library.warnings == []


def test_forgetting_leaves_no_byte(library):
    library.save("kept", *(f"walrus {n}" for n in range(300)))
    for life in ("qqzzelder", "qqzzyounger"):
        conversation = library.save("doomed", *(f"{life}{n} Юлия" for n in range(300)))
        library.find(life)
        assert life.encode() in library.stored()
        shutil.rmtree(conversation.folder.path)
    library.index.forget("doomed")
    for trace in ("qqz", "elder", "younger", "Юли", "юли", "doomed"):
        assert trace.encode() not in library.stored()
    assert b"walrus" in library.stored()
    assert len(library.find("walrus")) == 10


def test_recall_before_a_turn_catches_up_newest_first(library, monkeypatch):
    monkeypatch.setattr(index_module, "HASTY_BYTES", 20_000)
    conversation = library.save("a", "a walrus", *["filler " * 100] * 40, "a badger")

    def recalled(word):
        return len(library.index.related(word, "a", conversation.folder, 3, ()))

    assert [recalled("badger"), recalled("walrus")] == [1, 0]
    assert [recalled("walrus") for _ in range(4)][-1] == 1
    assert library.find("walrus badger") == [("a", "a badger"), ("a", "a walrus")]


def test_threads_and_processes_index_each_passage_once(library):
    folder = library.save("a", *(f"walrus {n}" for n in range(500))).folder
    indexes = [library.index, library.index, Index(library.path), Index(library.path)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda index: index.search("walrus", {"a": folder}, 999), indexes)
        assert [len(hits) for hits in found] == [500] * 4


@pytest.mark.parametrize("block", [7, 150, 400])
def test_lines_longer_and_shorter_than_a_block_are_each_indexed_once(library, monkeypatch, block):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block)
    texts = [f"walrus {n} " + "x" * (n * 37) + "." for n in range(10)]
    conversation = library.save("a", *texts[:6])
    library.find("walrus")
    for text in texts[6:]:
        conversation.append(Message("user", text))
    assert library.find("walrus") == [("a", text) for text in texts]


def test_only_long_indexing_tells_how_far_it_has_come(library, monkeypatch):
    monkeypatch.setattr(workload, "_LEAST_ANNOUNCED", 50_000)
    told = []
    library.index = Index(library.path, announce=told.append)
    conversation = library.save("a", *["walrus " * 200] * 100)
    library.find("walrus")
    assert told[0].startswith("Indexing the history: ") and 8 <= len(told) == len(set(told)) <= 11
    told.clear()
    conversation.append(Message("user", "badger"))
    assert library.find("badger") and not told


def test_a_conversation_that_goes_while_it_is_searched_leaves_no_name(library, monkeypatch):
    folder, stamps = library.save("doomed", "walrus").folder, source.stamps

    def stamps_then_removal(folder):
        found = stamps(folder)
        shutil.rmtree(folder.path)
        return found

    monkeypatch.setattr("gptcompact.search.indexer.stamps", stamps_then_removal)
    assert not library.index.search("walrus", {"doomed": folder})
    assert b"doomed" not in library.stored()
