"""Find what the sandbox must guard under a folder: files of secrets, and git's own folders."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gptcompact.secrets import has_secret_name

# Installed packages hold certificates and test keys that they need, and no secret of the user's.
_PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_CLOCK_GRAIN_NS = 2 * 10**9  # A folder that is younger may change and keep its time.


@dataclass
class _Listing:
    changed: int
    folders: list[str] = field(default_factory=list)
    guarded: list[Path] = field(default_factory=list)


class GuardedPaths:
    """The paths to guard under a folder. Only folders that changed are listed again."""

    def __init__(self, top: Path, depth: float) -> None:
        self._top, self._depth = top, depth
        self._listings: dict[str, _Listing] = {}

    def __iter__(self) -> Iterator[Path]:
        waiting = [(str(self._top), 1)]
        while waiting:
            folder, depth = waiting.pop()
            try:
                listing = self._listing(folder)
            except PermissionError:  # A command could open it up again, and look inside.
                yield Path(folder)
                continue
            except OSError:
                continue
            yield from listing.guarded
            if depth < self._depth:
                waiting += ((inner, depth + 1) for inner in listing.folders)

    def _listing(self, folder: str) -> _Listing:
        changed = os.stat(folder).st_ctime_ns  # noqa: PTH116  # A Path would double the time.
        known = self._listings.get(folder)
        if known and known.changed == changed:
            return known
        listing = _Listing(changed)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name == ".git" or _is_secret(entry):
                    listing.guarded.append(Path(entry.path))
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _PACKAGE_FOLDERS:
                    listing.folders.append(entry.path)
        if time.time_ns() - changed > _CLOCK_GRAIN_NS:
            self._listings[folder] = listing
        return listing


def _is_secret(entry: os.DirEntry[str]) -> bool:
    """A folder named `secrets` is often code, and one named `.env` a virtual environment."""
    return has_secret_name(Path(entry.name, "any file") if entry.is_dir() else Path(entry.name))
