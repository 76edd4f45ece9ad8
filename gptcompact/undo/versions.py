"""A file as it was at one moment, a change from one such version to another, and its reversal."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gptcompact.errors import explain
from gptcompact.files import overwrite_file
from gptcompact.session.seen import digest_of

MOST_COPIED_FILE = 16 * 1024 * 1024
MOST_COPIED = 64 * 1024 * 1024  # For one conversation.
_PAGE_BYTES = 4_096
CHANGED_MEANWHILE = "it was also changed by something else during the turn"


@dataclass(frozen=True)
class Version:
    """A file's content and mode at one moment."""

    digest: str = ""  # Empty if there was no file.
    mode: int = 0
    data: bytes | None = b""  # None if no copy is kept. A link's is its target.

    def is_like(self, other: "Version") -> bool:
        kinds = {(stat.S_IFMT(v.mode), v.mode & stat.S_IXUSR) for v in (self, other)}
        return self.digest == other.digest and len(kinds) == 1

    def without_copy(self) -> "Version":
        return replace(self, data=None) if self.data else self


@dataclass(frozen=True)
class FileChange:
    """One file before and after."""

    path: str
    before: Version
    after: Version
    doubt: str = ""  # Why reversing it could destroy work that is not the model's.

    def then(self, later: "FileChange") -> "FileChange":
        gap = "" if self.after.is_like(later.before) else CHANGED_MEANWHILE
        return FileChange(self.path, self.before, later.after, self.doubt or gap or later.doubt)


def version_of(path: Path, most_bytes: int = MOST_COPIED_FILE) -> Version:
    try:
        status = path.lstat()
    except OSError:
        return Version()
    uncopied = Version(f"{status.st_size} at {status.st_mtime_ns}", status.st_mode, None)
    try:
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(path.readlink())
        elif stat.S_ISREG(status.st_mode) and status.st_size <= most_bytes:
            data = path.read_bytes()
        else:
            return uncopied
    except OSError:
        return uncopied
    return Version(digest_of(data), status.st_mode, data)


def put_back(changes: Sequence[FileChange]) -> dict[str, str]:
    """Returns why, for each path that was left as it is."""
    left = {}
    for change in changes:
        try:
            reason = _reverse(change)
        except OSError as error:
            reason = explain(error).rstrip(".")
        if reason:
            left[change.path] = reason
    return left


def _reverse(change: FileChange) -> str:
    path, before = Path(change.path), change.before
    present = version_of(path)
    if present.is_like(before):
        return ""
    is_ours = present.is_like(change.after) or _is_half_written(present, before, change.after)
    if not is_ours or path.parent.resolve() != path.parent:
        return "it has changed since"
    if change.doubt:
        return change.doubt
    if before.data is None:
        return "no copy of it was kept"
    if not before.digest or stat.S_IFMT(before.mode) != stat.S_IFMT(present.mode):
        path.unlink(missing_ok=True)
    if stat.S_ISLNK(before.mode):
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(before.data))
    elif before.digest:
        overwrite_file(path, before.data)
        if not (stat.S_ISREG(present.mode) and version_of(path).is_like(before)):
            path.chmod(stat.S_IMODE(before.mode))
    return ""


def _is_half_written(present: Version, one: Version, other: Version) -> bool:
    """Whether a kill cut short the writing of either version over the other.

    That leaves whole pages of the new one, or all of it, and then the rest of the old one.
    """
    if not (present.data and one.data and other.data):
        return False
    for new, old in ((one.data, other.data), (other.data, one.data)):
        end = 0
        while end < len(new) and present.data.startswith(page := new[end : end + _PAGE_BYTES], end):
            end += len(page)
        if end and present.data[end:] == old[end:]:
            return True
    return False
