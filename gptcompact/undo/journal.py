"""Where the changes of a conversation are kept: beside its logs, or in memory if it has none."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import msgspec

from gptcompact.files import replace_file
from gptcompact.log.folder import Folder, reported
from gptcompact.messages import position
from gptcompact.session.seen import digest_of
from gptcompact.undo.versions import MOST_COPIED, FileChange


@dataclass(frozen=True)
class JournalEntry:
    """One file's change in a turn, or a limit to what is known of that turn."""

    change: FileChange | None = None
    limit: str = ""


class Journal:
    """A conversation's changes to files. Each entry is a file, named by its turn and subject."""

    def __init__(self, folder: Folder, is_secret: Callable[[FileChange], bool]) -> None:
        self.folder = folder
        self._path = folder.path and folder.path / ".undo"
        self._is_secret = is_secret
        self._held: dict[str, JournalEntry] = {}  # What must not, or cannot, go to disk.
        self._sizes = {name: self._size_on_disk(name) for name in self._names()}  # Oldest first.
        self._total = sum(self._sizes.values())

    def add(self, turn: str, note: JournalEntry) -> None:
        """It replaces the turn's note on that file, or its limit. The oldest copies make room."""
        about = note.change.path if note.change else ""
        name = f"{turn}-{digest_of(os.fsencode(about))}"
        size = _size(note)
        self._total += size - self._sizes.pop(name, 0)
        while self._total > MOST_COPIED and self._sizes:
            oldest = next(iter(self._sizes))
            self._total -= self._sizes.pop(oldest)
            if old := self._read(oldest):
                self._write(oldest, _without_copies(old))
        self._sizes[name] = size
        self._write(name, note)

    def find(self, turn: str, path: str) -> FileChange | None:
        note = self._read(f"{turn}-{digest_of(os.fsencode(path))}")
        return note.change if note else None

    def notes(self, is_wanted: Callable[[str], bool]) -> Iterator[JournalEntry]:
        """Those of the turns that are wanted, oldest first."""
        for name in self._names():
            if is_wanted(name.partition("-")[0]):
                yield self._read(name) or JournalEntry(
                    limit="The note on one changed file is damaged."
                )

    def set_aside(self, changes: Iterable[FileChange]) -> Path | None:
        """Save what an undo will replace, in place of the last undo's. Returns the folder."""
        from shutil import rmtree

        kept = {c.path: c.after.data for c in changes if c.after.data and not self._is_secret(c)}
        if not (self._path and kept):
            return None
        folder, top = self._path / "replaced", os.path.commonpath([Path(p).parent for p in kept])
        rmtree(folder, ignore_errors=True)
        with reported("write", folder):
            for path, data in kept.items():
                replace_file(folder / Path(path).relative_to(top), data)
        return folder

    def _names(self) -> list[str]:
        stored = [p.name for p in self._path.glob("[0-9]*.[0-9]*-*")] if self._path else []
        return sorted({*stored, *self._held}, key=lambda name: position(name.partition("-")[0]))

    def _size_on_disk(self, name: str) -> int:
        return (self._path / name).stat().st_size if self._path else 0

    def _read(self, name: str) -> JournalEntry | None:
        if name in self._held or not self._path:
            return self._held.get(name)
        with suppress(FileNotFoundError, msgspec.DecodeError):
            note = msgspec.msgpack.decode((self._path / name).read_bytes(), type=JournalEntry)
            return _respelt(note, lambda path: os.fsdecode(unquote_to_bytes(path)))
        return None

    def _write(self, name: str, note: JournalEntry) -> None:
        self._held.pop(name, None)
        if not self._path or (note.change and self._is_secret(note.change)):
            self._held[name], note = note, _without_copies(note)
        if self._path:
            with reported("write", self._path):
                self._path.mkdir(mode=0o700, exist_ok=True)
                note = _respelt(note, lambda path: quote(os.fsencode(path)))
                replace_file(self._path / name, msgspec.msgpack.encode(note))


def _respelt(note: JournalEntry, spell: Callable[[str], str]) -> JournalEntry:
    """A file's name need not be valid text, so it is stored quoted."""
    return JournalEntry(replace(note.change, path=spell(note.change.path))) if note.change else note


def _size(note: JournalEntry) -> int:
    versions = (note.change.before, note.change.after) if note.change else ()
    return sum(len(version.data or b"") for version in versions)


def _without_copies(note: JournalEntry) -> JournalEntry:
    if not (change := note.change):
        return note
    return JournalEntry(
        replace(change, before=change.before.without_copy(), after=change.after.without_copy())
    )
