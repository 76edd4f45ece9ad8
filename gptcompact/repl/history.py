"""What was typed. Each conversation keeps its own entries, so removing it removes them too."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from prompt_toolkit.history import History

from gptcompact.session import Session

FILE = ".history"  # With a dot, so that a fork takes no copy.
LONGEST_ENTRY = 10_000
_MOST_ENTRIES, _MOST_FILES, _MOST_BYTES = 1_000, 100, 256 * 1024


class PromptHistory(History):
    """What Up and Ctrl-R offer. prompt_toolkit loads it once the first prompt is on the screen."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._recent: list[str] = []

    def load_history_strings(self) -> Iterator[str]:
        stored = chain.from_iterable(map(_entries, self._files()))
        return iter(dict.fromkeys(chain(reversed(self._recent), islice(stored, _MOST_ENTRIES))))

    def store_string(self, string: str) -> None:
        """Which conversation it belongs to is known only after it has run: see `save`."""
        self._recent.append(string)

    def save(self, text: str) -> None:
        folder = self._session.conversation.folder.path
        if folder is None or len(text) > LONGEST_ENTRY:
            return
        line = json.dumps(self._session.keys.redact(text)) + "\n"
        with suppress(OSError):  # It is a convenience, and the log reports a full disk.
            descriptor = os.open(folder / FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "w") as file:
                file.write(line)

    def _files(self) -> list[Path]:
        """The open conversation's, then the others' from the newest."""
        store, own = self._session.store, self._session.conversation.name
        found = []
        for name in store.names():
            with suppress(OSError):
                found.append((name == own, os.stat(f"{store.root}/{name}/{FILE}").st_mtime, name))  # noqa: PTH116
        return [store.root / name / FILE for *_, name in sorted(found, reverse=True)[:_MOST_FILES]]


def _entries(path: Path) -> Iterator[str]:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(path.stat().st_size - _MOST_BYTES, 0))
        for line in reversed(file.read().splitlines()):
            with suppress(ValueError):  # A line that the seek or a crash cut.
                if line.startswith(b'"'):
                    yield json.loads(line)
