"""The data folder: every stored conversation by name, and the lock on each."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from os.path import getmtime
from pathlib import Path

from gptcompact.errors import Failure, UsageFailure
from gptcompact.log.conversation import Conversation
from gptcompact.log.folder import DiskFolder, Folder, copy_files, reported, sync_names
from gptcompact.log.reader import log_name, log_numbers, read_header
from gptcompact.log.records import Header
from gptcompact.text import suggestion

# Accents and vowel signs, which `\w` lacks.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e01-\u0e3a\u0e40-\u0e4e"
_NAME = re.compile(rf"\w[\w{_MARKS} .+@-]{{0,59}}(?<![ .])")
_RUN = re.compile(rf"[\w{_MARKS}-]+")
# Longer runs with digits are ids or secrets. Scripts without spaces have no words to pick.
_WORD = re.compile(r"[^\W\d_][^\d_]{1,15}|[^\W\d_][^_]{1,5}")
_UNSPACED = "\u2e80"
_FILLER = frozenset(
    "about an and are at be can could did do does for from hello hey hi how im in is it me my of "  # noqa: SIM905
    "on or please see tell that the there this to was we what when which why with would you".split()
)


class Busy(Failure):
    """Another process has the conversation open."""


@dataclass(frozen=True)
class Entry:
    name: str
    updated: float
    header: Header | None  # Of the newest log; None when it is damaged.


class Store:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.root = data / "conversations"
        self.index_path = data / "index.sqlite"

    def names(self) -> list[str]:
        if not self.root.is_dir():
            return []
        with os.scandir(self.root) as found:
            return [item.name for item in found if item.name[0] != "." and item.is_dir()]

    def entries(self) -> list[Entry]:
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
            staging = DiskFolder(Path(mkdtemp(prefix=".new-", dir=self.root)))
            try:
                release = _lock(staging.path, name)
                fill(staging)
                name = self._claim(staging.path, name, stem)
                sync_names(self.root)
            finally:
                _delete(staging.path)
        return name, release

    def remove(self, name: str) -> None:
        path = self.folder(name).path
        release = _lock(path, name)
        with reported("write", path):
            doomed = path.rename(self.root / f".new-{os.getpid()}")
            release()
            _delete(doomed, surely=True)
            self._sweep()

    def _sweep(self) -> None:
        """Delete the copies that killed processes left half made, since they hold text too."""
        for path in self.root.glob(".new-*"):
            try:
                release = _lock(path, "")
            except Busy:
                continue
            _delete(path)
            release()

    def _claim(self, staging: Path, name: str, stem: str) -> str:
        numbered = (stem if n == 1 else f"{stem[:52]}-{n}" for n in count(1))
        for candidate in [name] if name else (c for c in numbered if not self.exists(c)):
            try:
                staging.rename(self._path(candidate))
                return candidate
            except OSError:
                if not self.exists(candidate):
                    raise
        raise Busy(f"Another process has just created {name!r}. Wait for it, or use another name.")

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise UsageFailure(
                f"{name!r} cannot name a conversation. Use up to 60 letters, digits, spaces, "
                "dots, dashes and underscores, starting with a letter or a digit."
            )
        return self.root / name

    def _entries(self) -> Iterator[Entry]:
        """A header is read only when its entry is asked for."""
        folders = {name: DiskFolder(self.root / name) for name in self.names()}
        stamps = ((*_newest(folder), name) for name, folder in folders.items())
        for updated, number, name in sorted(stamps, reverse=True):
            try:
                header = read_header(folders[name], number)
            except Failure:
                header = None
            yield Entry(name, updated, header)


def _newest(folder: DiskFolder) -> tuple[float, int]:
    """When the newest log was written, and its number."""
    try:
        number = log_numbers(folder)[-1]
        return getmtime(f"{folder.path}/{log_name(number)}"), number  # noqa: PTH204 (quicker)
    except (Failure, IndexError, OSError):
        return 0, 1


def name_from(prompt: str) -> str:
    """A readable name, from the first telling words of a prompt."""
    runs = _RUN.findall(re.sub("['’]", "", prompt[:400].lower()))
    runs = [run[:16] if run >= _UNSPACED else run for run in runs]
    words = [run for run in runs if _WORD.fullmatch(run) and run not in _FILLER]
    return "-".join(words[:4])[:40].rstrip("-") or "chat"


def _delete(path: Path, *, surely: bool = False) -> None:
    from shutil import rmtree

    rmtree(path, ignore_errors=not surely)


def _lock(path: Path, name: str) -> Callable[[], None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path / ".lock", mode=0o600, thread_local=False)
    with reported("write", path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise Busy(
                f"The conversation {name!r} is open in another process. "
                "Close it there first. To chat in a copy, use `chat --fork`."
            ) from None
    return lock.release
