"""The files of a conversation by path, and bringing them up to date from the disk."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from gptcompact.entries import Excerpt
from gptcompact.record.evidence.lines import plain_lines
from gptcompact.record.evidence.sources import File, stripped_lines
from gptcompact.record.plan import Disk

_MOST_NAMESAKES = 50  # Files of one base name that a path is compared with.
_MOST_FRAGMENTS, _LEAST_FRAGMENT = 40, 4


class Files:
    """Every file that the conversation has shown, once each."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd and cwd.rstrip("/") + "/"
        self._by_name: dict[str, list[File]] = {}

    def __iter__(self) -> Iterator[File]:
        return (file for namesakes in self._by_name.values() for file in namesakes)

    def open(self, event: Excerpt) -> File:
        """The file that was read, changed or deleted, however its path is written."""
        path = self._shortest(event.path or event.title)
        if not (file := self.at_path(path)):
            file = File(replace(event, title=path, path=""))
            self._by_name.setdefault(posixpath.basename(path), []).append(file)
        else:
            file.note(event)
        return file

    def at_path(self, written: str) -> File | None:
        path = self._shortest(written)
        return next((file for file in self.named(path) if self._same(file.head.title, path)), None)

    def named(self, path: str) -> list[File]:
        """Those with the same base name."""
        return self._by_name.get(posixpath.basename(path), [])[-_MOST_NAMESAKES:]

    def doubt_aliases(self, changed: File) -> None:
        """Where the directory is unknown, a bare name and an absolute path may be one file."""
        for other in () if self._cwd else self.named(changed.head.title):
            short, long = sorted((changed.head.title, other.head.title), key=len)
            if "/" not in short and long.startswith("/") and other is not changed:
                other.head = replace(other.head, doubtful=True)

    def refresh(self, disk: Disk) -> set[str]:
        """Replace what is remembered by what is there. Returns the lines that are gone."""
        gone: set[str] = set()
        for file in self:
            if file.handled or file.printed:
                gone |= _refresh(file, posixpath.join(self._cwd, file.head.title), disk)
        return gone

    def _shortest(self, path: str) -> str:
        return posixpath.normpath(" ".join(plain_lines(path))).removeprefix(self._cwd)

    def _same(self, one: str, other: str) -> bool:
        short, long = sorted((one, other), key=len)
        is_tail = long.startswith("/") and "/" in short and long.endswith(f"/{short}")
        return short == long or (is_tail and not self._cwd)


def _refresh(file: File, path: str, disk: Disk) -> set[str]:
    remembered = stripped_lines(file.text + file.loose)
    try:
        lines = disk.lines(path, anywhere=file.handled)
    except FileNotFoundError:
        file.head = Excerpt("deleted", file.head.title, file.head.id)
        file.text, file.loose, file.names = "", "", {}
        return remembered
    if lines is None:
        file.head = replace(file.head, doubtful=True)
        return set()
    kind = "changed" if file.head.kind == "deleted" else file.head.kind
    file.head, file.lines = replace(file.head, kind=kind, path=path, doubtful=False), lines
    gone = remembered - set(map(str.strip, lines))
    _warm_fragments(file, gone)
    return gone


def _warm_fragments(file: File, gone: set[str]) -> None:
    """An edit may have written only a part of a line that was never read."""
    known = (key for key in gone if key in file.heat and len(key) >= _LEAST_FRAGMENT)
    for fragment in sorted(known, key=lambda key: (-file.heat[key], key))[:_MOST_FRAGMENTS]:
        file.warm((line for line in file.lines if fragment in line), file.heat[fragment])
