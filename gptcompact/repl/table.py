"""A Markdown table. Its first rows wait to be measured; later ones are drawn as they come."""

import re
from itertools import zip_longest

import wcwidth

from gptcompact.repl.inline import styled
from gptcompact.repl.screen import BOLD, DIM, GLUE, Screen, width_of

_MEASURED_ROWS = 12
_NARROWEST = 6
_GUTTER = "  "
_CELL = re.compile(r"\|((?:\\\||`[^`]{0,200}`|[^|])*)")
_RULE = re.compile(r":?-+:?")


class Table:
    """Draws one table, row by row."""

    def __init__(self, screen: Screen, style: str) -> None:
        self._screen = screen
        self._style = style
        self._waiting: list[str] = []
        self._rules: list[str] = []  # The second row's cells, which say how a column is aligned.
        self._widest: list[int] = []

    def draw(self, text: str, ends: bool) -> str:
        """Take a whole row. Nothing of it is handed back."""
        self._waiting.append(text)
        if self._rules or len(self._waiting) >= _MEASURED_ROWS:
            self.close()
        return ""

    def close(self) -> None:
        lines, self._waiting = self._waiting, []
        if self._rules:
            self._draw([self._row(line) for line in lines])
        elif len(lines) > 1 and all(map(_RULE.fullmatch, rules := _cells(lines[1]))):
            self._rules = rules
            self._draw([self._row(lines[0], BOLD), [], *map(self._row, lines[2:])])
        else:
            for line in lines:
                self._screen.line(line, self._style)

    def _row(self, line: str, *styles: str) -> list[str]:
        cells = (styled(self._screen, cell, self._style, *styles) for cell in _cells(line))
        return [cell.replace(GLUE, " ").replace("\t", " ") for cell in cells]

    def _draw(self, rows: list[list[str]]) -> None:
        """An empty row stands for the rule under the heading."""
        for row in rows:
            sizes = zip_longest(self._widest, map(width_of, row), fillvalue=1)
            self._widest = [max(*pair, 1) for pair in sizes]
        widths = _shrunk(self._widest, self._screen.width - 1)
        for row in rows:
            if not widths:  # Too many columns for this screen.
                self._screen.say(" | ".join(row))
            elif row:
                self._draw_row(row, widths)
            else:
                self._screen.line(_GUTTER.join("─" * width for width in widths), DIM)

    def _draw_row(self, row: list[str], widths: list[int]) -> None:
        columns = [
            [cell] if width_of(cell) <= width else wcwidth.wrap(cell, width)
            for cell, width in zip(row, widths, strict=False)
        ]
        for cells in zip_longest(*columns, fillvalue=""):
            padded = (self._padded(cell, at, widths[at]) for at, cell in enumerate(cells))
            self._screen.line(_GUTTER.join(padded).rstrip())

    def _padded(self, cell: str, at: int, width: int) -> str:
        rule, padding = "".join(self._rules[at : at + 1]), " " * (width - width_of(cell))
        return padding + cell if rule.endswith(":") and rule[0] != ":" else cell + padding


def _cells(line: str) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _CELL.findall(line.strip())]
    return cells[:-1] if len(cells) > 1 and not cells[-1] else cells


def _shrunk(widths: list[int], room: int) -> list[int]:
    """The widest columns give way first. Empty if the table cannot fit."""
    room -= len(_GUTTER) * (len(widths) - 1)
    for cap in range(room, _NARROWEST - 1, -1):
        if sum(capped := [min(width, cap) for width in widths]) <= room:
            return capped
    return []
