"""The index file: its tables, and the only SQL that touches passages.

A passage's row number is its conversation, its log and its place in that log, in that order.
So a conversation is one range of rows, and a passage's neighbours are the rows next to it.
"""

import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from gptcompact.search.words import fold, indexed_words

LOG_SHIFT, CONVERSATION_SHIFT = 24, 44
# Entries are deleted by working out their words again, so raise this when that work changes.
_VERSION = crc32(f"1 {unicodedata.unidata_version}".encode()) >> 1
_TABLES = (
    "CREATE TABLE conversations(id INTEGER PRIMARY KEY AUTOINCREMENT, name UNIQUE, place)",
    "CREATE TABLE logs(key INTEGER PRIMARY KEY, stamp, blobs, checksum, low, high, first, next,"
    " done, problem)",
    "CREATE TABLE passages(row INTEGER PRIMARY KEY, id, role, line, text, checksum)",
    "CREATE VIRTUAL TABLE words USING fts5(text, content='', detail=none, columnsize=0,"
    " tokenize='porter ascii')",
    "CREATE VIRTUAL TABLE triples USING fts5(text, content='', detail=none, columnsize=0,"
    " tokenize='trigram case_sensitive 1')",
    "CREATE VIRTUAL TABLE triple_uses USING fts5vocab(triples, instance)",
)
_FORMS: dict[str, Callable[[str, str], str]] = {
    "words": indexed_words,
    "triples": lambda text, folded: " ".join(folded.split()) + "  ",  # Each character starts one.
}
_MAX_TRIPLES = 32
_BATCH_ROWS = 1_000


class Passage(NamedTuple):
    """A piece of a message, as the index holds it."""

    row: int
    id: str
    role: str  # "material" for what came in the user's role but not from the user.
    line: int
    text: str

    @property
    def checksum(self) -> int:
        return crc32(f"{self.row} {self.id} {self.role} {self.line} {self.text}".encode())


def open_index(path: Path | None, wait: float) -> sqlite3.Connection:
    if path and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite's own files copy the mode.
    db = sqlite3.connect(path or ":memory:", wait, isolation_level=None, check_same_thread=False)
    try:
        db.executescript("PRAGMA synchronous=NORMAL; PRAGMA temp_store=MEMORY")
        if _version(db) != _VERSION:
            _create(db)
    except BaseException:
        db.close()
        raise
    return db


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def transaction(db: sqlite3.Connection, mode: str = "IMMEDIATE") -> Iterator[None]:
    with db:
        db.execute(f"BEGIN {mode}")
        yield


def add(db: sqlite3.Connection, passages: list[Passage]) -> None:
    rows = ((*passage, passage.checksum) for passage in passages)
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)", rows)
    _post(db, None, passages)


def remove(db: sqlite3.Connection, start: int, stop: int) -> None:
    """Take out the logs and passages in a range of rows."""
    found = db.execute("SELECT * FROM passages WHERE row >= ? AND row < ?", (start, stop))
    while batch := found.fetchmany(_BATCH_ROWS):
        _post(db, "delete", [_checked(*row) for row in batch])
    db.execute("DELETE FROM passages WHERE row >= ? AND row < ?", (start, stop))
    db.execute("DELETE FROM logs WHERE key >= ? AND key < ?", (start, stop))


def forget(db: sqlite3.Connection, names: Iterable[str]) -> None:
    """Take out these conversations, and any whose folder was deleted or renamed by other means.

    Each leaves a nameless row until `scrub` is done, so that a crash in between is made up for.
    """
    doomed = set(map(os.fsencode, names))
    with transaction(db):
        for number, name, place in db.execute("SELECT * FROM conversations").fetchall():
            if name in doomed or (place and not os.path.isdir(place)):  # noqa: PTH112 (bytes)
                remove(db, number << CONVERSATION_SHIFT, number + 1 << CONVERSATION_SHIFT)
                db.execute("REPLACE INTO conversations(id) VALUES (?)", (number,))


def scrub(db: sqlite3.Connection) -> None:
    """Rewrite the file, since deleted words linger in old segments, free pages and the journal."""
    if not db.execute("SELECT 1 FROM conversations WHERE name IS NULL").fetchone():
        return
    for table in _FORMS:
        db.execute(f"INSERT INTO {table}({table}) VALUES ('optimize')")
    db.execute("PRAGMA temp_store=FILE")  # The copy may be large.
    db.execute("VACUUM")
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise sqlite3.OperationalError("a reader still holds the old pages")
    db.execute("DELETE FROM conversations WHERE name IS NULL")


class Scope:
    """The passages of some conversations."""

    def __init__(self, db: sqlite3.Connection, conversations: Iterable[int]) -> None:
        ids = sorted(conversations)
        start, stop = ids[0] << CONVERSATION_SHIFT, (ids[-1] + 1) << CONVERSATION_SHIFT
        self._db = db
        self._within = f"rowid >= {start} AND rowid < {stop}"
        if len(ids) <= ids[-1] - ids[0]:
            self._within += f" AND rowid >> {CONVERSATION_SHIFT} IN ({','.join(map(str, ids))})"
        self.size = self._number(f"SELECT total(next - first) FROM logs WHERE {self._within}")

    def passages(self, rows: Iterable[int]) -> Iterator[Passage]:
        for row in rows:
            if found := self._db.execute("SELECT * FROM passages WHERE row = ?", (row,)).fetchone():
                yield _checked(*found)

    def rows(self, expression: str, limit: int) -> list[int]:
        """The newest passages whose words match."""
        found = self._db.execute(f"{self._matching('words')} LIMIT ?", (expression, limit))
        return [row for (row,) in found]

    def count(self, expression: str) -> int:
        sql = f"SELECT count(*) FROM words WHERE words MATCH ? AND {self._within}"
        return self._number(sql, expression)

    def perhaps_holding(self, folded: str) -> Iterator[int]:
        """Every passage that holds this text, among a few that do not."""
        triples = list(dict.fromkeys(folded[at : at + 3] for at in range(len(folded) - 2)))
        if triples:
            some = triples[:: len(triples) // _MAX_TRIPLES + 1]
            found = self._db.execute(
                self._matching("triples"), (" AND ".join(map(as_phrase, some)),)
            )
        else:  # Too short to be a triple, but it starts some.
            uses = "SELECT doc AS rowid FROM triple_uses WHERE term >= ? AND term <= ?"
            sql = f"SELECT DISTINCT rowid FROM ({uses}) WHERE {self._within}"
            found = self._db.execute(sql, (folded, folded + "\U0010ffff"))
        return (row for (row,) in found)

    def _matching(self, table: str) -> str:
        return f"SELECT rowid FROM {table}(?) WHERE {self._within} ORDER BY rowid DESC"

    def _number(self, sql: str, *values: str) -> int:
        return int(self._db.execute(sql, values).fetchone()[0])


def as_phrase(text: str) -> str:
    """Text as a part of an FTS5 expression, in which it then means only itself."""
    return '"' + text.replace('"', '""') + '"'


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _create(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode=WAL")  # Reading goes on while another thread indexes.
    with transaction(db):
        if _version(db) == _VERSION:  # Another process was quicker.
            return
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("the index is from another version")
        for statement in _TABLES:
            db.execute(statement)
        db.execute(f"PRAGMA user_version={_VERSION}")


def _post(db: sqlite3.Connection, command: str | None, passages: list[Passage]) -> None:
    folded = [(passage, fold(passage.text)) for passage in passages]
    for table, form in _FORMS.items():
        rows = ((command, passage.row, form(passage.text, plain)) for passage, plain in folded)
        db.executemany(f"INSERT INTO {table}({table}, rowid, text) VALUES (?, ?, ?)", rows)


def _checked(row: int, id_: str, role: str, line: int, text: str, checksum: int) -> Passage:
    """SQLite notices damage to its structure, but not to the text in it."""
    passage = Passage(row, id_, role, line, text)
    if passage.checksum != checksum:
        raise sqlite3.DatabaseError("a passage is damaged")
    return passage
