"""The files of one conversation: on disk, or in memory for one that is not saved."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol

from gptcompact.errors import Failure

_OURS = re.compile(r".*\.(jsonl|json|txt)|image-.*")


class Folder(Protocol):
    """The files of one conversation, wherever they are."""

    @property
    def path(self) -> Path | None: ...

    def names(self) -> list[str]: ...

    def has(self, name: str) -> bool: ...

    def size(self, name: str) -> int: ...

    def read(self, name: str) -> bytes: ...

    def open(self, name: str) -> BinaryIO: ...

    def lines(self, name: str) -> Iterator[bytes]:
        """One at a time, each with its newline, so that a large file is never held whole."""

    def first_line(self, name: str) -> bytes: ...

    def publish(self, name: str, parts: Iterable[bytes]) -> None:
        """Write a whole file, so that a crash leaves all of it or none."""

    def append(self, name: str, data: bytes, at: int) -> None:
        """Write after the first `at` bytes. Anything past them is the stump of a failed write."""

    def sync(self, name: str) -> None: ...


class DiskFolder:
    """A stored conversation's files."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> list[str]:
        with reported("read", self.path):
            return [name for name in os.listdir(self.path) if name[0] != "."]  # noqa: PTH208

    def has(self, name: str) -> bool:
        with reported("read", self.path / name):
            return (self.path / name).exists()

    def size(self, name: str) -> int:
        with reported("read", self.path / name):
            return (self.path / name).stat().st_size

    def read(self, name: str) -> bytes:
        with reported("read", self.path / name):
            return (self.path / name).read_bytes()

    def open(self, name: str) -> BinaryIO:
        with reported("read", self.path / name):
            return (self.path / name).open("rb")

    def lines(self, name: str) -> Iterator[bytes]:
        with reported("read", self.path / name), self.open(name) as file:
            yield from file

    def first_line(self, name: str) -> bytes:
        path = f"{self.path}/{name}"  # `list` does this for each conversation, and Paths are slow.
        with reported("read", path), open(path, "rb") as file:  # noqa: PTH123
            return file.readline()

    def publish(self, name: str, parts: Iterable[bytes]) -> None:
        partial = self.path / ".partial"
        with reported("write", self.path / name):
            try:
                with _private(partial, "wb") as file:
                    file.writelines(parts)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.path / name)
            except BaseException:
                partial.unlink(missing_ok=True)  # On a full disk it holds the last free space.
                raise
            sync_names(self.path)

    def append(self, name: str, data: bytes, at: int) -> None:
        with reported("write", self.path / name), _private(self.path / name, "r+b") as file:
            if file.seek(0, os.SEEK_END) > at:
                file.truncate(file.seek(at))
            file.write(data)

    def sync(self, name: str) -> None:
        with reported("write", self.path / name), _private(self.path / name, "r+b") as file:
            os.fsync(file.fileno())


class MemoryFolder:
    """The files of a conversation that is not saved, or not yet."""

    path = None

    def __init__(self) -> None:
        self._files: dict[str, bytearray] = {}

    def names(self) -> list[str]:
        return list(self._files)

    def has(self, name: str) -> bool:
        return name in self._files

    def size(self, name: str) -> int:
        return len(self._file(name))

    def read(self, name: str) -> bytes:
        return bytes(self._file(name))

    def open(self, name: str) -> BinaryIO:
        return BytesIO(self._file(name))

    def lines(self, name: str) -> Iterator[bytes]:
        return self.open(name)

    def first_line(self, name: str) -> bytes:
        return next(self.lines(name), b"")

    def publish(self, name: str, parts: Iterable[bytes]) -> None:
        self._files[name] = bytearray().join(parts)

    def append(self, name: str, data: bytes, at: int) -> None:
        self._files[name][at:] = data

    def sync(self, name: str) -> None:
        """Memory has nothing to flush."""

    def _file(self, name: str) -> bytearray:
        if name not in self._files:
            raise Failure(f"The conversation's file {name} is missing. Restore it from a backup.")
        return self._files[name]


def copy_files(source: Folder, target: Folder) -> Folder:
    """Logs first: the source may be growing, and any other file is written before its line."""
    for is_log in (True, False):
        for name in filter(_OURS.fullmatch, source.names()):
            if name.endswith(".jsonl") == is_log:
                target.publish(name, source.lines(name))
    return target


def sync_names(folder: Path) -> None:
    """Make a rename outlast a power cut. Some file systems cannot, and it is done all the same."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _private(path: Path, mode: str) -> Iterator[BinaryIO]:
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file  # type: ignore[misc]


@contextmanager
def reported(verb: str, path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(
            f"Cannot {verb} {path}: {error.strerror}. What was saved before is intact; "
            "check the disk's free space and the folder's permissions, then try again."
        ) from error
