"""The data folder: every stored conversation by name, and the lock on each."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from os.path import getmtime
from pathlib import Path

from gptcompact.errors import Failure, explain
from gptcompact.log.conversation import Conversation
from gptcompact.log.folder import DiskFolder, Folder, copy_files, reported, sync_names
from gptcompact.log.locks import lock
from gptcompact.log.naming import checked_name
from gptcompact.log.reader import log_name, log_numbers, read_header
from gptcompact.log.records import Header
from gptcompact.text import suggestion

_STAGING = ".new-"  # Starts the name of a folder that is being made or removed.
_LOCK = ".lock"
_STEM_CHARS = 52  # So that a numbered name stays within the limit on names.


class Busy(Failure):
    """Another process has the conversation open."""


@dataclass(frozen=True)
class Stored:
    """A conversation as a list shows it."""

    name: str
    updated: float
    header: Header | None  # Of the newest log; None when it is damaged.


class Store:
    """The folder of all stored conversations."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.root = data / "conversations"
        self.index_path = data / "index.sqlite"

    def names(self) -> list[str]:
        if not self.root.is_dir():
            return []
        with os.scandir(self.root) as found:
            return [item.name for item in found if item.name[0] != "." and item.is_dir()]

    def entries(self) -> list[Stored]:
        """Newest first."""
        return list(self._entries())

    def latest(self, cwd: Path) -> str | None:
        # A damaged header may be this directory's, and passing over it would resume the wrong one.
        here = (e.name for e in self._entries() if not e.header or e.header.state.cwd == str(cwd))
        return next(here, None)

    def exists(self, name: str) -> bool:
        return self._path(name).is_dir()

    def folder(self, name: str) -> DiskFolder:
        """For reading, which needs no lock."""
        if not self.exists(name):
            hint = suggestion(name, self.names()) or " `gptcompact list` shows the stored ones."
            raise Failure(f"There is no conversation named {name!r}.{hint}")
        return DiskFolder(self._path(name))

    def folders(self) -> dict[str, DiskFolder]:
        return {name: DiskFolder(self.root / name) for name in self.names()}

    def open(self, name: str) -> Conversation:
        folder = self.folder(name)
        release = _lock(folder.path, name)
        try:
            conversation = Conversation(name, folder, release)
            if not conversation.messages:
                raise Failure(
                    f"{conversation.log_path}, line 2 is missing. Restore or remove the file."
                )
            return conversation
        except BaseException:
            release()
            raise

    def save(self, source: Folder, name: str = "", *, stem: str = "chat") -> Conversation:
        """Copy a conversation's files to a new folder, under `name` or a free name like `stem`."""
        name, release = self.create(lambda folder: copy_files(source, folder), name, stem)
        return Conversation(name, self.folder(name), release)

    def create(
        self, fill: Callable[[Folder], object], name: str, stem: str
    ) -> tuple[str, Callable[[], None]]:
        """Make a folder of what `fill` writes. Returns its name, and what releases its lock."""
        from tempfile import mkdtemp

        if name and self.exists(name):
            raise Failure(f"A conversation named {name!r} exists already. Choose another name.")
        with reported("write", self.root):
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.root.mkdir(mode=0o700, exist_ok=True)
            # Built out of sight and renamed, so that a crash leaves no half conversation.
            staging = DiskFolder(Path(mkdtemp(prefix=_STAGING, dir=self.root)))
            release = _lock(staging.path, name)
            try:
                fill(staging)
                name = self._claim(staging.path, name, stem)
            except BaseException:
                _delete(staging.path)
                release()
                raise
            sync_names(self.root)
        return name, release

    def remove(self, name: str) -> None:
        with reported("write", self.data), lock(self.data / ".removing", wait=True):
            path = self.folder(name).path
            release = _lock(path, name)
            try:
                # Renamed first, so that a crash leaves no half conversation.
                doomed = path.rename(self.root / f"{_STAGING}{os.urandom(8).hex()}")
                _delete(doomed, surely=True)
            except OSError as error:
                raise Failure(
                    f"Cannot remove all of {name!r}: {explain(error)} Check its permissions."
                ) from error
            finally:
                release()

    def sweep(self) -> None:
        """Delete what killed processes left half made or half removed, since it holds text too."""
        with reported("write", self.data), lock(self.data / ".removing", wait=True):
            for path in self.root.glob(f"{_STAGING}*"):
                with suppress(Failure):  # It is in use, or has just got its name.
                    if DiskFolder(path).names():  # An empty one may be about to get its lock.
                        release = _lock(path, "")
                        _delete(path)
                        release()

    def _claim(self, staging: Path, name: str, stem: str) -> str:
        numbered = (stem if n == 1 else f"{stem[:_STEM_CHARS]}-{n}" for n in count(1))
        for candidate in [name] if name else (c for c in numbered if not self.exists(c)):
            try:
                staging.rename(self._path(candidate))
                return candidate
            except OSError:
                if not self.exists(candidate):
                    raise
        raise Busy(f"Another process has just created {name!r}. Wait for it, or use another name.")

    def _path(self, name: str) -> Path:
        return self.root / checked_name(name)

    def _entries(self) -> Iterator[Stored]:
        """A header is read only when its entry is asked for."""
        folders = self.folders()
        stamps = ((*_newest(folder), name) for name, folder in folders.items())
        for updated, number, name in sorted(stamps, reverse=True):
            try:
                header = read_header(folders[name], number)
            except Failure:
                header = None
            yield Stored(name, updated, header)


def _newest(folder: DiskFolder) -> tuple[float, int]:
    """When the newest log was written, and its number."""
    try:
        number = log_numbers(folder)[-1]
        return getmtime(f"{folder.path}/{log_name(number)}"), number  # noqa: PTH204 (quicker)
    except (Failure, IndexError, OSError):
        return 0, 1


def _delete(path: Path, *, surely: bool = False) -> None:
    from shutil import rmtree

    rmtree(path, ignore_errors=not surely)


def _lock(folder: Path, name: str) -> Callable[[], None]:
    with reported("write", folder):
        try:
            return lock(folder / _LOCK, wait=False).close
        except FileNotFoundError:
            raise Failure(f"Another process has just removed {name!r}.") from None
        except BlockingIOError:
            raise Busy(
                f"The conversation {name!r} is open in another process. "
                "Close it there first. To chat in a copy, use `chat --fork`."
            ) from None
