"""What a command has printed, in bounded memory."""

import re
import threading

from gptcompact.text import decode

MOST_OUTPUT_BYTES = 16 * 1024 * 1024
_HALF = MOST_OUTPUT_BYTES // 2
# UTF-16 amid other output: six Latin characters, and the rest of their line and those after it.
# Read from its second byte, the other byte order looks the same.
_UTF16 = re.compile(
    rb"(?:\xff\xfe)?((?:[^\0]\0){6}(?:[^\0]\0|(?<!\n\0)(?:.[^\0]){1,32}+[^\0]\0)*+)", re.DOTALL
)


class Capture:
    """Keeps the start and the end of a stream. One thread may add while another takes."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0
        self._lock = threading.Lock()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._data += chunk
            if len(self._data) > MOST_OUTPUT_BYTES + _HALF:  # Slack, so that the tail moves rarely.
                self._trim()

    def take(self, keep_open_line: bool = False) -> str:
        """All since the last time. A line that is kept comes again, and in the end whole."""
        with self._lock:
            self._trim()
            data = self._data
            self._data = data[data.rfind(b"\n") + 1 :] if keep_open_line else bytearray()
            if self._dropped:
                data[_HALF:_HALF] = f"\n[{self._dropped:,} bytes were not stored]\n".encode()
            self._dropped = 0
        return decode(_without_utf16(bytes(data)))

    def _trim(self) -> None:
        excess = max(len(self._data) - MOST_OUTPUT_BYTES, 0)
        del self._data[_HALF : _HALF + excess]
        self._dropped += excess


def _without_utf16(data: bytes) -> bytes:
    """With NULs between its letters, a secret would not be recognised."""
    if b"\0" not in data:
        return data
    return _UTF16.sub(lambda found: found[1].decode("utf-16-le", "replace").encode(), data)
