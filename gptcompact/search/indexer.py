"""Bring the index up to date with a conversation, newest text first, as far as a budget allows."""

import os
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass

from gptcompact.errors import Failure
from gptcompact.log.folder import Folder
from gptcompact.log.reader import log_name
from gptcompact.messages import Message
from gptcompact.search import database
from gptcompact.search.database import CONVERSATION_SHIFT, LOG_SHIFT, Passage, transaction
from gptcompact.search.pages import message_text, passages
from gptcompact.search.source import LogFile, Stamp, stamps
from gptcompact.search.workload import Workload

_BATCH_BYTES = 2**21
_LINE_COST = 150  # What handling a line costs, in bytes of text that would take as long.
_LOG_COST = 2_000
_ROLES = {"material": "material", "note": "material", "record": "chapter"}


@dataclass
class Span:
    """The part of a log that is indexed. It starts empty at the log's end and grows both ways."""

    key: int
    stamp: str
    blobs: str
    checksum: int  # Of the bytes before `high`.
    low: int
    high: int
    first: int  # The rows of its passages.
    next: int
    done: bool = False
    problem: str = ""

    def is_of(self, stamp: Stamp | None) -> bool:
        return stamp is not None and self.stamp == stamp.log and self.blobs == stamp.blobs


class Indexer:
    """One conversation's entry in the index, against its files as they are now."""

    def __init__(self, db: sqlite3.Connection, name: str, folder: Folder) -> None:
        self._db, self.name, self.folder = db, name, folder
        self._workload = Workload()
        self._problems: list[str] = []
        try:
            self.stamps = stamps(folder)
        except Failure:
            self.stamps = {}
        self.id = _find(self._db, self.name)
        start = self.id << CONVERSATION_SHIFT
        sql = "SELECT * FROM logs WHERE key >= ? AND key < ?"
        rows = self._db.execute(sql, (start, start + (1 << CONVERSATION_SHIFT)))
        self._spans = {(row[0] - start) >> LOG_SHIFT: Span(*row) for row in rows}

    @property
    def pending(self) -> list[int]:
        gone = [number for number in self._spans if number not in self.stamps]
        return gone + [n for n in self.stamps if not (self.trusts(n) and self._spans[n].done)]

    @property
    def problems(self) -> list[str]:
        stored = [s.problem for n, s in self._spans.items() if s.problem and self.trusts(n)]
        return self._problems + stored if self.stamps else ["it has no log that can be read"]

    def trusts(self, number: int) -> bool:
        """Whether what the index holds of this log is true of it now."""
        return number in self._spans and self._spans[number].is_of(self.stamps.get(number))

    def pending_size(self) -> int:
        """About what indexing its pending logs will cost."""
        size = 0
        for number in self.pending:
            span = self._spans.get(number)
            with suppress(Failure):
                size += _LOG_COST + self.folder.size(log_name(number))
                size -= span.high - span.low if span else 0
        return size

    def update(self, number: int, workload: Workload) -> None:
        """Index one log. Call it within a transaction."""
        self._workload = workload
        workload.spend(_LOG_COST)
        file = self._open(number) if number in self.stamps else None
        # A conversation that was removed meanwhile must not get its name back into the index.
        self.id = _find(self._db, self.name) or (self._register() if file else 0)
        with closing(file) if file else nullcontext():
            self._update_log(number, file)

    def _register(self) -> int:
        sql = "INSERT INTO conversations(name, place) VALUES (?, ?)"
        place = os.fsencode(self.folder.path.absolute() if self.folder.path else "")
        return self._db.execute(sql, (os.fsencode(self.name), place)).lastrowid or 0

    def _update_log(self, number: int, file: LogFile | None) -> None:
        key = self.id << CONVERSATION_SHIFT | number << LOG_SHIFT
        if file is None:
            database.remove(self._db, key, key + (1 << LOG_SHIFT))
            self._spans.pop(number, None)
            return
        span = self._spans[number] = self._span(key, file, self.stamps[number])
        self._grow_forwards(span, file)
        self._grow_backwards(span, file)
        span.done = (span.low, span.high) == (0, file.end)
        span.problem = span.problem or file.problem
        values = tuple(vars(span).values())
        self._db.execute("REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def _open(self, number: int) -> LogFile | None:
        try:
            return LogFile(self.folder, number)
        except Failure as error:
            self._problems.append(str(error).rstrip("."))
            return None

    def _span(self, key: int, file: LogFile, stamp: Stamp) -> Span:
        """The stored span if the log has only grown since, or else a new one."""
        row = self._db.execute("SELECT * FROM logs WHERE key = ?", (key,)).fetchone()
        if row and _has_only_grown(span := Span(*row), file, stamp):
            span.stamp, span.blobs = stamp.log, stamp.blobs
            return span
        database.remove(self._db, key, key + (1 << LOG_SHIFT))
        middle, checksum = key + (1 << LOG_SHIFT - 1), file.checksum(0, file.end)
        return Span(key, stamp.log, stamp.blobs, checksum, file.end, file.end, middle, middle)

    def _grow_forwards(self, span: Span, file: LogFile) -> None:
        for end, messages in self._batches(file, file.after(span.high), span.high):
            pieces = _pieces(file.searchable(messages, span.high))
            database.add(self._db, [Passage(n, *p) for n, p in enumerate(pieces, span.next)])
            span.checksum = file.checksum(span.high, end, span.checksum)
            span.high, span.next = end, span.next + len(pieces)

    def _grow_backwards(self, span: Span, file: LogFile) -> None:
        for start, messages in self._batches(file, file.before(span.low), span.low):
            pieces = _pieces(file.searchable(messages[::-1], start))
            span.low, span.first = start, span.first - len(pieces)
            database.add(self._db, [Passage(n, *p) for n, p in enumerate(pieces, span.first)])

    def _batches(
        self, file: LogFile, lines: Iterator[tuple[int, Message | None]], at: int
    ) -> Iterator[tuple[int, list[Message]]]:
        """Messages in bounded lots, each with the byte that it reaches, while the budget lasts."""
        batch: list[Message] = []
        size = 0
        for reach, message in lines:
            cost = _LINE_COST + abs(reach - at) + file.size(message)
            if cost > self._workload.left:
                break  # What is left of the budget may still serve another log.
            self._workload.spend(cost)
            at, size = reach, size + cost
            batch += [message] if message else []
            if size >= _BATCH_BYTES:
                yield at, batch
                batch, size = [], 0
        if size:
            yield at, batch


def update(db: sqlite3.Connection, indexers: Sequence[Indexer], workload: Workload) -> None:
    """Small logs share a transaction, since each commit costs the word tables a new segment."""
    if workload.announce:
        workload.expected = sum(indexer.pending_size() for indexer in indexers)
    logs = deque((indexer, number) for indexer in indexers for number in indexer.pending)
    while logs and workload.left > 0:
        enough = min(workload.spent + _BATCH_BYTES, workload.budget)
        with transaction(db):
            while logs and workload.spent < enough:
                indexer, number = logs.popleft()
                indexer.update(number, workload)


def _find(db: sqlite3.Connection, name: str) -> int:
    row = db.execute("SELECT id FROM conversations WHERE name = ?", (os.fsencode(name),)).fetchone()
    return row[0] if row else 0


def _has_only_grown(span: Span, file: LogFile, stamp: Stamp) -> bool:
    if span.is_of(stamp):
        return True
    return stamp.blobs.startswith(span.blobs) and span.checksum == file.checksum(0, span.high)


def _pieces(messages: list[Message]) -> list[tuple[str, str, int, str]]:
    return [
        (message.id, _ROLES.get(message.kind, message.role), *passage)
        for message in messages
        for passage in passages(message_text(message))
    ]
