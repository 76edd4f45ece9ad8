"""What the program is busy with: the spinner's row, and the newest lines of a running command."""

import time
from dataclasses import dataclass, field

from gptcompact.repl.screen import CYAN, DIM, Screen, clipped, width_of
from gptcompact.repl.views import brief
from gptcompact.text import printable

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TURNS_PER_SECOND = 10
_CALM_SECONDS = 0.2  # A shorter wait gets no spinner,
_STALL_SECONDS = 1.0  # nor does a shorter pause within a reply,
_CLOCK_SECONDS = 2  # and a shorter one no clock.
_LEAST_FOR_HINT = 60  # Columns.
_MOST_PRINTED_ROWS = 500
MOST_OUTPUT_ROWS = 8


@dataclass
class Activity:
    """What has been going on since the last event."""

    text: str = ""
    since: float = field(default_factory=time.monotonic)
    output: list[str] = field(default_factory=list)  # The newest lines that were not printed.
    _unprinted: int = 0
    _rows_printed: int = 0

    def print_output(self, screen: Screen, text: str) -> None:
        """Print the lines for good, until there are so many that they would fill the scrollback."""
        start = 0
        while start < len(text) and self._rows_printed < _MOST_PRINTED_ROWS:
            end = text.find("\n", start) + 1 or len(text)
            line = text[start:end].removesuffix("\n")
            room = (_MOST_PRINTED_ROWS - self._rows_printed) * screen.width
            screen.line(printable(line[:room]) + "…" * (len(line) > room))
            self._rows_printed += 1 + len(line) // screen.width
            start = end
        if rest := text[start:]:
            self._unprinted += rest.count("\n")
            self.add_output(rest)

    def print_end(self, screen: Screen) -> None:
        """After a flood, its last lines stay too."""
        if self._unprinted > len(self.output):
            screen.line("… (the middle is not shown)", DIM)
        for line in self.output if self._unprinted else ():
            screen.line(_in_one_row(screen, line))

    def add_output(self, text: str) -> None:
        """Keep the newest lines for `output_rows`."""
        newest = text.removesuffix("\n").rsplit("\n", MOST_OUTPUT_ROWS)
        self.output = [*self.output, *newest][-MOST_OUTPUT_ROWS:]

    def output_rows(self, screen: Screen) -> list[str]:
        return [screen.paint(_in_one_row(screen, f"│ {line}"), DIM) for line in self.output]

    def stall_mark(self, screen: Screen) -> str:
        """What follows the text of a reply that has paused."""
        return f" {_spinner(screen)}" if time.monotonic() - self.since > _STALL_SECONDS else ""

    def row(self, screen: Screen) -> str:
        waited = time.monotonic() - self.since
        if waited < _CALM_SECONDS and not self.text:
            return ""
        hint = ", Esc stops" if screen.width >= _LEAST_FOR_HINT else ""
        clock = f" ({waited:.0f} s{hint})" if waited >= _CLOCK_SECONDS else ""
        words = brief(self.text or "Working", screen.width - width_of(clock) - 4)
        return f"{_spinner(screen)} {screen.paint(words + clock, DIM)}"


def _in_one_row(screen: Screen, line: str) -> str:
    return clipped(printable(line[: screen.width]).expandtabs(), screen.width - 1)


def _spinner(screen: Screen) -> str:
    return screen.paint(_SPINNER[int(time.monotonic() * _TURNS_PER_SECOND) % len(_SPINNER)], CYAN)
