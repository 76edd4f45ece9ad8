"""A command's output as a terminal would leave it: no colours, and the last of each redraw."""

import re

_CONTROL_CODE = re.compile("[\x00-\x08\x0b-\x1f]")
_LOOKS = re.compile(  # Colours, modes, titles and links, character sets.
    r"\x1b\[[0-?]*+[ -/]*+[@H-IL-~]|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)"
    r"|\x1b[ -/]++[0-~]|\x1b[78=>c]"
)
_MOVE = re.compile(r"\x1b\[(\d{0,4})([A-GJK])|([\x00-\x08\x0a-\x1f])")
_WIDTH = 200  # The cursor jumps no further to the right than this.
_HEIGHT = 100  # Nor further up: what has scrolled off a screen stays.


def as_shown(output: str) -> str:
    if not _CONTROL_CODE.search(output):
        return output
    # A terminal would show nothing for a NUL, and so glue together the names that it parts.
    output = _LOOKS.sub("", output).replace("\r\n", "\n").replace("\0", "\n")
    if not _CONTROL_CODE.search(output):
        return output
    grid, position = _Grid(), 0
    for move in _MOVE.finditer(output):
        grid.write(output[position : move.start()])
        grid.obey(move[2] or move[3], int(move[1] or 0))
        position = move.end()
    grid.write(output[position:])
    return grid.text()


class _Grid:
    """Rows of any length, and a cursor."""

    def __init__(self) -> None:
        self._scrolled: list[str] = []
        self._rows: list[list[str]] = [[]]
        self._row = self._column = 0

    def text(self) -> str:
        return "\n".join([*self._scrolled, *map("".join, self._rows)])

    def write(self, text: str) -> None:
        if text:
            row, end = self._rows[self._row], self._column + len(text)
            row += " " * (self._column - len(row))
            row[self._column : end] = text
            self._column = end

    def obey(self, code: str, number: int) -> None:
        """`code` is a control character, or the last letter of an escape sequence."""
        count = max(number, 1)
        if code == "\n":
            self._new_line()
        elif code in "AF":
            self._row = max(self._row - count, 0)
        elif code in "BE":
            self._row = min(self._row + count, len(self._rows) - 1)
        elif code in "JK":
            self._erase(code, number)
        if code in "\r\nEF":
            self._column = 0
        elif code in "\bD":
            self._column = max(self._column - count, 0)
        elif code in "ABCG":
            wanted = {"C": self._column + count, "G": count - 1}.get(code, self._column)
            self._column = min(wanted, _WIDTH)

    def _new_line(self) -> None:
        self._row += 1
        if self._row == len(self._rows):
            self._rows.append([])
        if self._row > _HEIGHT:
            self._scrolled.append("".join(self._rows.pop(0)))
            self._row -= 1

    def _erase(self, code: str, number: int) -> None:
        """A watcher that clears the whole screen keeps its earlier output, as in scrollback."""
        if code == "K" or not number:
            del self._rows[self._row][0 if number else self._column :]
            self._column = min(self._column, _WIDTH) if number else self._column
        if code == "J" and not number:
            del self._rows[self._row + 1 :]
