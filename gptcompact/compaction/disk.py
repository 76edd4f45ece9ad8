"""The user's files, as a record may quote them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gptcompact.secrets import Keys, holds_secrets
from gptcompact.text import is_binary

_MOST_BYTES = 1024 * 1024


@dataclass(frozen=True)
class ProjectDisk:
    """The record asks only for files that the conversation has been shown."""

    is_in_project: Callable[[Path], bool]
    keys: Keys

    def lines(self, path: str, *, anywhere: bool) -> list[str] | None:
        try:
            data = self._read(Path(path), anywhere)
            text = None if data is None or is_binary(data) else data.decode("utf-8-sig")
        except FileNotFoundError:
            raise
        except (OSError, ValueError, RuntimeError):  # Unreadable, not UTF-8, or a loop of links.
            return None
        if text is None:
            return None
        lines = self.keys.redact(text).replace("\r\n", "\n").removesuffix("\n").split("\n")
        # Other line breaks would let a file write in the record's first column.
        return [" ".join(line.splitlines()) for line in lines]

    def _read(self, path: Path, anywhere: bool) -> bytes | None:
        target = path.resolve()
        # A file that was approved once may have become a link to one that was not.
        if not (self.is_in_project(target) or (anywhere and target == path)):
            return None
        if target.stat().st_size > _MOST_BYTES or not target.is_file() or holds_secrets(path):
            return None
        return target.read_bytes()
