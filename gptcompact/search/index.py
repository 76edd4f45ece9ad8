"""The index as its users see it: always up to date, and never the cause of a failure."""

import math
import sqlite3
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from gptcompact.errors import Failure
from gptcompact.log.folder import Folder, reported
from gptcompact.log.locks import lock
from gptcompact.log.reader import is_undone, read_header, with_undone
from gptcompact.log.records import State
from gptcompact.messages import position
from gptcompact.search import database, indexer, ranking, related
from gptcompact.search.database import CONVERSATION_SHIFT, Passage, Scope, transaction
from gptcompact.search.indexer import Indexer
from gptcompact.search.query import Query
from gptcompact.search.ranking import Hit, Owner
from gptcompact.search.workload import Workload

T = TypeVar("T")
Finder = Callable[[Scope, Owner], list[Hit]]

WAIT_SECONDS = 2.0  # For another process, before working in memory.
HASTY_SECONDS = 0.03  # The same before a turn, when the user is waiting.
HASTY_BYTES = 128_000  # What is indexed before a turn at most.
_MAX_LIMIT = 100_000
_UNAVAILABLE = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "PERM", "IOERR", "PROTOCOL")
# Damage shows as an error of SQLite's, or as a stored value of the wrong type.
_TROUBLE = (sqlite3.Error, OSError, TypeError, UnicodeDecodeError, OverflowError)


class Index:
    """The full-text index. `warn` hears of what could not be read, `announce` of long work."""

    def __init__(
        self,
        path: Path | None,
        warn: Callable[[str], None] = lambda text: None,
        announce: Callable[[str], None] | None = None,
    ) -> None:
        self._path, self._warn, self._announce = path, warn, announce
        self._memory: sqlite3.Connection | None = None
        self._in_memory: dict[str, Folder] = {}
        self._memory_lock = threading.Lock()
        self._writing = threading.Lock()

    def search(self, query: str, sources: Mapping[str, Folder], limit: int = 10) -> list[Hit]:
        asked, limit = Query.of(query), min(limit, _MAX_LIMIT)
        if not asked.phrase or limit < 1:
            return []

        def work(db: sqlite3.Connection, group: Mapping[str, Folder]) -> list[Hit]:
            entries = self._update(db, group, Workload(announce=self._announce))
            hits = _find(db, entries, partial(ranking.best_hits, query=asked, limit=limit))
            for entry in entries:
                if problems := entry.problems:
                    self._warn(f"Part of {entry.name!r} was not searched: {problems[0]}.")
            return hits

        saved = {name: folder for name, folder in sources.items() if folder.path}
        unsaved = {name: folder for name, folder in sources.items() if not folder.path}
        hits = [hit for group in (saved, unsaved) if group for hit in self._run(work, group) or []]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def related(
        self, prompt: str, name: str, folder: Folder, limit: int, skip: Container[str]
    ) -> list[Hit]:
        def work(db: sqlite3.Connection, group: Mapping[str, Folder]) -> list[Hit]:
            entries = self._update(db, group, Workload(HASTY_BYTES))
            return _find(db, entries, partial(related.related, prompt=prompt, limit=limit), skip)

        return (self._run(work, {name: folder}, HASTY_SECONDS) or []) if limit > 0 else []

    def update(self, name: str, folder: Folder) -> None:
        self._run(lambda db, group: self._update(db, group, Workload()), {name: folder})

    def forget(self, *names: str) -> None:
        """Call it once the conversations' folders are gone, so that nothing indexes them again."""
        self.close()
        path = self._path
        if not (path and path.parent.is_dir()):
            return
        # In turns: the first clears away all that are gone, which leaves the others little to do.
        with self._writing, reported("delete", path), lock(path.with_suffix(".lock"), wait=True):
            with suppress(*_TROUBLE):
                if path.exists():
                    with closing(database.open_index(path, WAIT_SECONDS)) as db:
                        database.forget(db, names)
                        database.scrub(db)
                    return
            database.discard(path)

    def close(self) -> None:
        """Free what is held in memory. The file is open only during a call."""
        if self._memory_lock.acquire(timeout=HASTY_SECONDS):  # An exit does not wait for indexing.
            if self._memory:
                self._memory.close()
            self._memory, self._in_memory = None, {}
            self._memory_lock.release()

    def _run(
        self,
        work: Callable[[sqlite3.Connection, Mapping[str, Folder]], T],
        group: Mapping[str, Folder],
        wait: float = WAIT_SECONDS,
    ) -> T | None:
        """Work in the file, or in a new one if it is damaged, or else in memory."""
        if self._path and all(folder.path for folder in group.values()):
            for _ in range(2):
                try:
                    with closing(database.open_index(self._path, wait)) as db:
                        return work(db, group)
                except _TROUBLE as error:
                    if _is_unavailable(error):
                        break
                    with suppress(OSError):
                        database.discard(self._path)
        with _held(self._memory_lock, wait == HASTY_SECONDS) as held:
            return work(self._memory_for(group), group) if held else None

    def _memory_for(self, group: Mapping[str, Folder]) -> sqlite3.Connection:
        try:
            self._memory = self._memory or database.open_index(None, 0)
        except sqlite3.OperationalError as error:
            raise Failure(
                f"Search needs SQLite 3.34 or later with FTS5 ({error}). Use a newer Python."
            ) from error
        for name, folder in group.items():
            # Files in memory have no times, so only the folder's identity tells two lives apart.
            if not folder.path and self._in_memory.get(name) is not folder:
                database.forget(self._memory, [name])
                self._in_memory[name] = folder
        return self._memory

    def _update(
        self, db: sqlite3.Connection, group: Mapping[str, Folder], workload: Workload
    ) -> list[Indexer]:
        with transaction(db, "DEFERRED"):
            entries = [Indexer(db, name, folder) for name, folder in group.items()]
        if behind := [entry for entry in entries if entry.pending]:
            with _held(self._writing, hasty=workload.budget < math.inf) as held:
                if held:
                    indexer.update(db, behind, workload)
        return entries


class _Visibility:
    """Tells whose a passage is, unless it is undone, skipped or out of date."""

    def __init__(self, entries: list[Indexer], skip: Container[str]) -> None:
        self.entries = {entry.id: entry for entry in entries if entry.id and entry.stamps}
        self._skip = skip
        self._states: dict[int, State | None] = {}

    def owner(self, passage: Passage) -> str | None:
        entry = self.entries[passage.row >> CONVERSATION_SHIFT]
        if passage.id in self._skip or not entry.trusts(position(passage.id)[0]):
            return None
        state = self._state(entry)
        return None if state is None or is_undone(state, passage.id) else entry.name

    def _state(self, entry: Indexer) -> State | None:
        if entry.id not in self._states:
            self._states[entry.id] = None
            with suppress(Failure):  # The indexer has met the same fault, and reports it.
                newest = read_header(entry.folder, max(entry.stamps))
                self._states[entry.id] = with_undone(entry.folder, newest)
        return self._states[entry.id]


def _find(
    db: sqlite3.Connection, entries: list[Indexer], finder: Finder, skip: Container[str] = ()
) -> list[Hit]:
    with transaction(db, "DEFERRED"):
        visibility = _Visibility(entries, skip)
        return finder(Scope(db, visibility.entries), visibility.owner) if visibility.entries else []


@contextmanager
def _held(mutex: "threading.Lock", hasty: bool) -> Iterator[bool]:
    held = mutex.acquire(timeout=HASTY_SECONDS if hasty else -1)
    try:
        yield held
    finally:
        if held:
            mutex.release()


def _is_unavailable(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return isinstance(error, OSError) or code.startswith(_UNAVAILABLE)
