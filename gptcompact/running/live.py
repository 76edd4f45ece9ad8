"""Pass a running command's output on in whole lines, and no faster than anyone could follow."""

import time
from collections.abc import Callable

from gptcompact.running.display import as_shown
from gptcompact.text import decode, plural

_INTERVAL_SECONDS = 0.05
_MOST_BYTES = 256 * 1024  # Of one interval. The lines before them are only counted.


class LiveLines:
    """Gathers chunks of output, and passes whole lines to `show`."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._waiting = bytearray()
        self._skipped = 0
        self._in_skipped_line = False
        self._next_time = 0.0

    def hear(self, chunk: bytes) -> None:
        self._waiting += chunk
        if (excess := len(self._waiting) - _MOST_BYTES) > 0:
            self._skipped += self._waiting.count(b"\n", 0, excess)
            del self._waiting[:excess]
            self._in_skipped_line = True
        if time.monotonic() >= self._next_time:
            self._pass_on()

    def finish(self) -> None:
        if self._waiting and not self._waiting.endswith(b"\n"):
            self._waiting += b"\n"
        self._pass_on()

    def _pass_on(self) -> None:
        if not (end := self._waiting.rfind(b"\n") + 1):
            return
        text = decode(bytes(self._waiting[:end]))
        del self._waiting[:end]
        if self._in_skipped_line:  # The rest of a line could be the rest of a secret.
            text = f"[… {plural(self._skipped + 1, 'line')}]" + text[text.index("\n") :]
        self._skipped, self._in_skipped_line = 0, False
        self._show(as_shown(text).removesuffix("\n") + "\n")
        self._next_time = time.monotonic() + _INTERVAL_SECONDS
