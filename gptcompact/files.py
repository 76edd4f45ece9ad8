"""Reading and writing the user's own files."""

import os
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from io import FileIO
from pathlib import Path
from typing import IO, Generic, TypeVar

from gptcompact.errors import LimitReached
from gptcompact.text import size_limit

MOST_INPUT_BYTES = 64 * 1024 * 1024
T = TypeVar("T")
_CLOCK_GRAIN_NS = 2 * 10**9  # A folder that is younger may change and keep its time.
_UTF16 = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


def read_limited(file: IO[bytes], name: str, most: int) -> bytes:
    data = file.read(most + 1)
    if len(data) > most:
        raise LimitReached(
            f"{name} is larger than the limit of {size_limit(most)}. Filter or split it."
        )
    return data


def as_utf8(data: bytes) -> tuple[bytes, Callable[[bytes], bytes]]:
    """UTF-16 with its mark is no guess, so it can be handled as UTF-8. Also gives the way back."""
    if encoding := _UTF16.get(data[:2]):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).encode(), lambda new: new.decode().encode(encoding)
    return data, bytes


def project_root(cwd: Path) -> Path:
    """The top of the git work tree, or else the folder itself."""
    return next((folder for folder, mark in _git_marks(cwd) if os.access(mark, os.F_OK)), cwd)


@cache
def _git_marks(cwd: Path) -> list[tuple[Path, Path]]:
    """Making these paths takes longer than looking for them, which every tool call does."""
    return [(folder, folder / ".git") for folder in (cwd, *cwd.parents)]


def overwrite_file(path: Path, data: bytes) -> None:
    """Write into the same file, so that its links, owner and attributes stay.

    A full disk or an interrupt leaves the old content.
    """
    if not path.exists():
        replace_file(path, data)
        return
    old = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        try:
            _fill(file, data)
        except BaseException:
            _fill(file, old)
            raise


def _fill(file: FileIO, data: bytes) -> None:
    file.seek(0)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
    file.truncate()


def replace_file(path: Path, data: bytes) -> None:
    """Write a new file and rename it into place, so that a crash leaves no half file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".gptcompact-{os.getpid()}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            file.write(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def project_folders(cwd: Path) -> list[Path]:
    """From `cwd` up to the project's root."""
    upward = [cwd, *cwd.parents]
    return upward[: upward.index(project_root(cwd)) + 1]


def change_stamp(path: Path, *, follow_links: bool) -> tuple[int, int]:
    """When the file last changed, and its size. Zeros if it cannot be looked at."""
    try:
        status = path.stat(follow_symlinks=follow_links)
    except OSError:
        return 0, 0
    return status.st_ctime_ns, status.st_size


class Listings(Generic[T]):
    """What `look` makes of each folder's entries. Only a folder that changed is listed again."""

    def __init__(self, look: Callable[[Iterator[os.DirEntry[str]]], T]) -> None:
        self._look = look
        self._known: dict[str, tuple[tuple[int, int], T]] = {}

    def of(self, folder: str) -> T:
        status = os.stat(folder)  # noqa: PTH116  # A Path would double the time.
        stamp = status.st_ino, status.st_ctime_ns  # A folder that is moved along keeps its time.
        if (known := self._known.get(folder)) and known[0] == stamp:
            return known[1]
        is_settled = time.time_ns() - status.st_ctime_ns > _CLOCK_GRAIN_NS
        with os.scandir(folder) as entries:
            listing = self._look(entries)
        if is_settled:
            self._known[folder] = stamp, listing
        return listing
