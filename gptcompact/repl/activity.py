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
MOST_OUTPUT_ROWS = 8


@dataclass
class Activity:
    text: str = ""
    since: float = field(default_factory=time.monotonic)
    output: list[str] = field(default_factory=list)

    def add_output(self, text: str) -> None:
        newest = text.removesuffix("\n").rsplit("\n", MOST_OUTPUT_ROWS)
        self.output = [*self.output, *newest][-MOST_OUTPUT_ROWS:]

    def output_rows(self, screen: Screen) -> list[str]:
        lines = (printable(line[: screen.width]).expandtabs() for line in self.output)
        return [screen.paint(clipped(f"│ {line}", screen.width - 1), DIM) for line in lines]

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


def _spinner(screen: Screen) -> str:
    return screen.paint(_SPINNER[int(time.monotonic() * _TURNS_PER_SECOND) % len(_SPINNER)], CYAN)
