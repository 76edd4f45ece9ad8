"""Find what the sandbox must guard under a folder: files of secrets, and git's own folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from gptcompact.files import Listings
from gptcompact.secrets import has_secret_name

# Installed packages hold certificates and test keys that they need, and no secret of the user's.
_PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})


class GuardedPaths:
    """The paths to guard under a folder."""

    def __init__(self, top: Path, depth: float) -> None:
        self._top, self._depth = top, depth
        self._listings = Listings(_guarded_and_folders)

    def __iter__(self) -> Iterator[Path]:
        waiting = [(str(self._top), 1)]
        while waiting:
            folder, depth = waiting.pop()
            try:
                guarded, folders = self._listings.of(folder)
            except PermissionError:  # A command could open it up again, and look inside.
                yield Path(folder)
                continue
            except OSError:
                continue
            yield from guarded
            if depth < self._depth:
                waiting += ((inner, depth + 1) for inner in folders)


def _guarded_and_folders(entries: Iterator[os.DirEntry[str]]) -> tuple[list[Path], list[str]]:
    guarded, folders = [], []
    for entry in entries:
        if entry.name == ".git" or _is_secret(entry):
            guarded.append(Path(entry.path))
        elif entry.is_dir(follow_symlinks=False) and entry.name not in _PACKAGE_FOLDERS:
            folders.append(entry.path)
    return guarded, folders


def _is_secret(entry: os.DirEntry[str]) -> bool:
    """A folder named `secrets` is often code, and one named `.env` a virtual environment."""
    return has_secret_name(Path(entry.name, "any file") if entry.is_dir() else Path(entry.name))
