"""The terminal's output. It only grows, except for what the next write replaces: a short tail in
the cursor's row, and a few rows below it.

Nothing above the cursor's row is ever redrawn, so scrollback, resizing and slow links just work.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

import wcwidth

from gptcompact.text import columns

BOLD, DIM, ITALIC, UNDERLINE, REVERSE, STRUCK = "1", "2", "3", "4", "7", "9"
# From the terminal's own palette and with no background, so they suit light and dark themes.
RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = COLOURS = "31", "32", "33", "34", "35", "36"
GLUE = "\0"  # A space at which no row breaks. Printable text holds none of its own.
WIDE = "\u2e80-\u9fff\uff00-\uffef"  # Scripts without spaces, where a row may break anywhere.

_PIECE = re.compile(f"( *)([{WIDE}][、。，：；！？）]?|[^ {WIDE}]+)")
_STYLE = re.compile("\x1b\\[[0-9;]*m")
# Terminals disagree on the width of the rest, and a tail within a row is erased by its width.
_OF_SURE_WIDTH = re.compile(f"[\x1b -\u02ff\u0370-\u0482\u2010-\u2027\u2800-\u28ff{WIDE}]*")


def width_of(text: str) -> int:
    """In columns, without its styles."""
    return columns(_STYLE.sub("", text))


def clipped(text: str, room: int) -> str:
    return text if width_of(text) <= room else wcwidth.clip(text, 0, max(room - 1, 0)) + "…"


def _under_cursor(rows: Sequence[str]) -> str:
    """Make room first, as scrolling would spoil the saved place. Then draw, and go back."""
    if not rows:
        return ""
    room = "\x1bD" * len(rows) + f"\x1b[{len(rows)}A"
    return room + "\x1b7" + "".join(f"\r\n{row}" for row in rows) + "\x1b8"


class Screen:
    """Collects output until `flush`, and knows the column. Text must be printable already."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.dumb = os.environ.get("TERM", "").lower() in ("dumb", "unknown")
        self.coloured = not (self.dumb or os.environ.get("NO_COLOR"))
        self.column = 0
        self._after_gap = True
        self._unsent: list[str] = []
        self._tail = ""
        self._way_back = ""  # Moves the cursor to the start of the tail.
        self._below: Sequence[str] = ()
        self.width, self.height = 80, 24
        self.measure()

    def measure(self) -> None:
        """Read the terminal's size again."""
        with suppress(OSError):
            width, height = os.get_terminal_size(self.stream.fileno())
            self.width, self.height = width or self.width, height or self.height

    def paint(self, text: str, *styles: str) -> str:
        codes = ";".join(s for s in styles if s and (self.coloured or s not in COLOURS))
        return f"\x1b[{codes}m{text}\x1b[0m" if codes and text and not self.dumb else text

    def write(self, text: str) -> None:
        if not text:
            return
        self._unsent.append(text)
        self._after_gap = text == "\n" and not self.column
        _, newline, last = text.rpartition("\n")
        self.column = width_of(last) + (0 if newline else self.column)

    def flow(self, text: str, indent: str = "") -> None:
        """Write words, breaking rows between them. One that is longer than a row stays whole."""
        margin = width_of(indent)
        for space, word in _PIECE.findall(text.replace("\t", " ").rstrip(" ")):
            size = width_of(word)
            breakable = (space or not word.isascii()) and self.column > margin
            if breakable and self.column + len(space) + size >= self.width:
                space = "\n" + indent
            self.write(space + word.replace(GLUE, " "))

    def line(self, text: str, *styles: str) -> None:
        """Write a line of its own, with no breaks added."""
        self.end_line()
        self.write(self.paint(text, *styles) + "\n")

    def say(self, text: str, *styles: str) -> None:
        """Write lines of their own, wrapped between words."""
        for row in text.split("\n"):
            self.end_line()
            self.flow(self.paint(row.rstrip(), *styles))
            self.write("\n")

    def end_line(self) -> None:
        if self.column:
            self.write("\n")

    def gap(self) -> None:
        """One empty row, however often it is asked for."""
        self.end_line()
        if not self._after_gap:
            self.write("\n")

    def flush(self, tail: str = "", below: Sequence[str] = ()) -> None:
        """Send what was written, as much of `tail` as fits in the row, and rows under that."""
        tail, below = self._fitted(tail), self._fitted_below(below)
        moved = bool(self._unsent) or below != self._below
        text = "".join(self._unsent) + tail
        self._unsent.clear()
        grows = text.startswith(self._tail)
        text = text[len(self._tail) :] if grows else f"{self._way_back}\x1b[K{text}"
        if moved:
            text = ("\x1b[J" if self._below else "") + text + _under_cursor(below)
        self._send(text)
        self._below = below
        self._tail = tail
        self._way_back = f"\x1b[{width_of(tail)}D" if self.column else "\r"

    def send_codes(self, codes: str) -> None:
        if not self.dumb:
            self._send(codes)

    def _send(self, text: str) -> None:
        if text:
            with suppress(OSError):  # The terminal has hung up, which the keyboard will report.
                self.stream.write(text)
                self.stream.flush()

    def _fitted_below(self, rows: Sequence[str]) -> Sequence[str]:
        # At the very end of a row, a cursor that is moved forgets that it has to wrap.
        if self.dumb or (self.column and not self.column % self.width):
            return ()
        return tuple(rows[max(len(rows) - self.height // 2, 0) :])

    def _fitted(self, tail: str) -> str:
        room = self.width - self.column - 1
        if self.dumb or room < 2:
            return ""
        tail = tail.expandtabs()
        if self.column and (sure := _OF_SURE_WIDTH.match(tail)):
            tail = sure[0]
        return clipped(tail, room)
