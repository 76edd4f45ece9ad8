"""Bring the index up to date with a conversation, newest text first, as far as a budget allows."""

import math
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from zlib import crc32

from gptcompact.errors import Failure
from gptcompact.log.folder import Folder
from gptcompact.messages import Message
from gptcompact.search import database
from gptcompact.search.database import CONVERSATION_SHIFT, LOG_SHIFT, Passage, transaction
from gptcompact.search.pages import message_text, passages
from gptcompact.search.source import LogFile, Stamp, stamps

_BATCH_BYTES = 2**21
_LINE_COST = 150  # What handling a line costs, in bytes of text that would take as long.
_LOG_COST = 8_000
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
        self._budget = math.inf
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

    def update(self, budget: float = math.inf) -> None:
        self._budget = budget
        for number in self.pending:
            if self._budget <= 0:
                break
            self._budget -= _LOG_COST
            with transaction(self._db):
                self.id = _find(self._db, self.name) or self._register()
                self._update_log(number)

    def _register(self) -> int:
        sql = "INSERT INTO conversations(name, place) VALUES (?, ?)"
        place = os.fsencode(self.folder.path.absolute() if self.folder.path else "")
        return self._db.execute(sql, (os.fsencode(self.name), place)).lastrowid or 0

    def _update_log(self, number: int) -> None:
        key = self.id << CONVERSATION_SHIFT | number << LOG_SHIFT
        file = self._open(number) if number in self.stamps else None
        if file is None:
            database.remove(self._db, key, key + (1 << LOG_SHIFT))
            self._spans.pop(number, None)
            return
        span = self._spans[number] = self._span(key, file, self.stamps[number])
        self._grow_forwards(span, file)
        self._grow_backwards(span, file)
        span.done = (span.low, span.high) == (0, file.end)
        span.problem = span.problem or file.problem
        self._db.execute("REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(span))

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
        middle, checksum = key + (1 << LOG_SHIFT - 1), _checksum(file, 0, file.end)
        return Span(key, stamp.log, stamp.blobs, checksum, file.end, file.end, middle, middle)

    def _grow_forwards(self, span: Span, file: LogFile) -> None:
        for end, messages in self._batches(file, file.after(span.high), span.high):
            pieces = _pieces(file.searchable(messages, span.high))
            database.add(self._db, [Passage(n, *p) for n, p in enumerate(pieces, span.next)])
            span.checksum = _checksum(file, span.high, end, span.checksum)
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
            if cost > self._budget:
                break  # What is left of the budget may still serve another log.
            self._budget -= cost
            at, size = reach, size + cost
            batch += [message] if message else []
            if size >= _BATCH_BYTES:
                yield at, batch
                batch, size = [], 0
        if size:
            yield at, batch


def forget(db: sqlite3.Connection, name: str) -> None:
    """Remove a conversation, and any whose folder has been deleted or renamed by other means."""
    with transaction(db):
        doomed = _find(db, name)
        for number, place in db.execute("SELECT id, place FROM conversations").fetchall():
            if number == doomed or (place and not os.path.isdir(place)):  # noqa: PTH112 (bytes)
                start = number << CONVERSATION_SHIFT
                database.remove(db, start, start + (1 << CONVERSATION_SHIFT))
                db.execute("DELETE FROM conversations WHERE id = ?", (number,))


def _find(db: sqlite3.Connection, name: str) -> int:
    row = db.execute("SELECT id FROM conversations WHERE name = ?", (os.fsencode(name),)).fetchone()
    return row[0] if row else 0


def _has_only_grown(span: Span, file: LogFile, stamp: Stamp) -> bool:
    if span.is_of(stamp):
        return True
    return stamp.blobs.startswith(span.blobs) and span.checksum == _checksum(file, 0, span.high)


def _checksum(file: LogFile, start: int, end: int, before: int = 0) -> int:
    return crc32(memoryview(file.data)[start:end], before)


def _pieces(messages: list[Message]) -> list[tuple[str, str, int, str]]:
    return [
        (message.id, _ROLES.get(message.kind, message.role), *passage)
        for message in messages
        for passage in passages(message_text(message))
    ]
