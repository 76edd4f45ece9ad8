"""The folder in which a command would run, and what it may touch from there."""

import glob
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gptcompact.judge.syntax import Doubt, Word
from gptcompact.secrets import holds_secrets

MOST_FILES = 2_000  # That a `*` or a search may lead to, as each is looked at.
_PROBE_SECONDS = 10


@dataclass(frozen=True)
class Place:
    """Where a command would run. All its paths have their links resolved."""

    root: Path  # The working directory.
    here: Path  # The root, or where a `cd` led.
    private: tuple[Path, ...]  # The program's own folders.
    environment: Mapping[str, str]

    def inside(self, written: str) -> Path:
        path = (self.here / written).resolve()
        if not path.is_relative_to(self.root) or self._is_private(path):
            raise Doubt
        return path

    def is_secret(self, written: str) -> bool:
        path = self.here / written
        return holds_secrets(path) or self._is_private(path.resolve())

    def _is_private(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.private)

    def expand(self, words: Iterable[Word]) -> list[str]:
        """The arguments that bash would make, though perhaps in another order."""
        return [text for word in words for text in self._matches(word) or [word.text]]

    def _matches(self, word: Word) -> list[str]:
        if not word.pattern:
            return []
        # Before 5.2, bash lets `.*` match `..`.
        if any(part.startswith(".") and "*" in part for part in word.text.split("/")):
            raise Doubt
        self.inside(word.text)
        matches = glob.iglob(word.pattern, root_dir=self.here)  # noqa: PTH207  # As bash: no dots.
        found = list(islice(matches, MOST_FILES + 1))
        if len(found) > MOST_FILES:
            raise Doubt
        return found

    def program(self, name: str) -> str:
        """Where it is installed. One in the project, as in `.venv/bin`, could do anything."""
        folders = (str(self.here / folder) for folder in os.get_exec_path(self.environment))
        found = shutil.which(name, path=os.pathsep.join(folders))
        if not found:
            raise Doubt
        if any(p.resolve().is_relative_to(self.root) for p in (Path(found), Path(found).parent)):
            raise Doubt
        return found

    def probe(self, name: str, *arguments: str) -> list[str]:
        """Run a program that only reads, and return the entries that it ends with NULs."""
        try:
            done = subprocess.run(
                [self.program(name), *arguments],
                cwd=self.here,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Doubt from None
        return [entry for entry in os.fsdecode(done.stdout).split("\0") if entry]
