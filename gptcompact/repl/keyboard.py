"""The terminal's input, read in bursts: how keys arrive tells a paste from typing."""

import os
import re
import select
import signal
import sys
import termios
import time
import tty
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_BURST_SECONDS = 0.03  # Nobody types this fast.
_PASTE_SECONDS = 0.15  # A slow link may break a paste up.
_ESCAPE_SECONDS = 0.05  # The rest of a key's code follows its Escape within this time.
_MOST_TYPED = 200  # A longer burst is a paste.
# A key with Shift, Alt or Ctrl, in the two forms that terminals report it in.
_MODIFIED_KEY = re.compile(r"\x1b\[(?:(\d{1,6})(?:;\d+)?u|27;\d+;(\d{1,6})~)")
_PLAIN_KEYS = {13: "\x1b\r", 27: "\x1b", 32: " ", 127: "\x7f"}  # Enter becomes Alt-Enter.
_INNER_BREAK = re.compile("(?<!\x1b)[\r\n][\t -~\x80-\U0010ffff]")


def bracketed(burst: str) -> str:
    """The burst with paste marks around it if it looks pasted, and else with a plain Enter."""
    if _PASTE_START in burst or _PASTE_END in burst or len(burst) == 1:
        return burst
    line = burst.removesuffix("\n").removesuffix("\r")
    typed_lines = burst.find("\r") == len(burst) - 1  # Ctrl-J between them, and Enter to end.
    if _INNER_BREAK.search(burst) and not typed_lines:
        return _PASTE_START + burst + _PASTE_END
    enter = "\r" if line != burst else ""
    return (_PASTE_START + line + _PASTE_END if len(line) > _MOST_TYPED else line) + enter


def _in_plain_codes(burst: str) -> str:
    """prompt_toolkit would type the code of Shift-Enter and its like."""
    if _PASTE_START in burst:
        return burst
    return _MODIFIED_KEY.sub(lambda key: _PLAIN_KEYS.get(int(key[1] or key[2]), ""), burst)


def is_text(press: KeyPress) -> bool:
    return press.key == Keys.BracketedPaste or not isinstance(press.key, Keys)


class Keyboard(Vt100Input):
    """The one reader of keys, for the prompt, for questions and during a turn."""

    def __init__(self) -> None:
        piped = not (sys.stdin and sys.stdin.isatty())
        super().__init__(Path("/dev/tty").open() if piped else sys.stdin)  # noqa: SIM115
        self._decoder = getincrementaldecoder(self.stdin.encoding)("replace")
        self._pasting = False  # Between the marks of a bracketed paste.
        self._ends_in_escape = False
        self.last_key = 0.0  # When it came.

    def read_keys(self) -> list[KeyPress]:
        burst = self._read_burst()
        self.vt100_parser.feed(burst if self._pasting else bracketed(_in_plain_codes(burst)))
        start, end = burst.rfind(_PASTE_START), burst.rfind(_PASTE_END)
        self._pasting = self._pasting if start == end else start > end
        self._ends_in_escape = burst.endswith("\x1b") and not self._pasting
        keys, self._buffer = self._buffer, []
        return keys

    def wait(self, seconds: float | None) -> bool:
        """Whether keys came in that time."""
        return not self.closed and bool(select.select([self], [], [], seconds)[0])

    def poll(self) -> tuple[list[KeyPress], bool]:
        """The keys that are waiting, and whether Esc came after them."""
        keys: list[KeyPress] = []
        while self.wait(0):
            keys += self.read_keys()
            if self._ends_in_escape and not self.wait(_ESCAPE_SECONDS):
                self.flush_keys()  # The parser holds the Escape, as the start of a longer code.
                return list(takewhile(lambda press: press.key != Keys.Escape, keys)), True
        return keys, False

    @contextmanager
    def without_echo(self) -> Iterator[None]:
        """Keys arrive one by one and unseen. Ctrl-C still interrupts, and discards no keys."""
        before = termios.tcgetattr(self)
        mode = termios.tcgetattr(self)
        mode[tty.LFLAG] = mode[tty.LFLAG] & ~(termios.ECHO | termios.ICANON) | termios.NOFLSH
        mode[tty.IFLAG] &= ~termios.ICRNL
        mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
        on_continue = signal.signal(signal.SIGCONT, lambda *_: self._set(mode))  # After Ctrl-Z.
        try:
            self._set(mode)
            yield
        finally:
            signal.signal(signal.SIGCONT, on_continue)
            self._set(before)

    def _set(self, mode: list[int | list[bytes | int]]) -> None:
        with suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(self, termios.TCSANOW, mode)

    def _read_burst(self) -> str:
        data, patience = bytearray(), 0.0
        while self.wait(patience):
            data += self._read()
            if data.endswith(_PASTE_END.encode()):
                patience = 0
            elif len(data) > _MOST_TYPED or _INNER_BREAK.search(data.decode("latin-1")):
                patience = _PASTE_SECONDS
            elif len(data) > 1 and data[-1] in b"\r\n":
                patience = _BURST_SECONDS
        self.last_key = time.monotonic()
        return self._decoder.decode(data)

    def _read(self) -> bytes:
        data = b""
        with suppress(OSError):
            data = os.read(self.fileno(), 1 << 16)
        self.stdin_reader.closed = not data
        return data
