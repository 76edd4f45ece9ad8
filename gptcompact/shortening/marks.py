"""The marks that stand for omitted lines, and tell how `recall` reads them."""

import re
from bisect import bisect
from collections.abc import Callable

from gptcompact.text import LINE_CHARS

_MARK = (
    r"\[… lines (?P<first>\d{1,12})-(?P<last>\d{1,12}) omitted"
    r"(?:;[^\n]{0,200} offset (?P<offset>\d{1,12}))?\]$"
)
OMITTED = re.compile(f"^{_MARK}", re.MULTILINE)
_SHIFTING = re.compile(rf"\n(?:{_MARK}|(?P<long>[^\n]{{{LINE_CHARS + 1},}}+))", re.MULTILINE)


def recall_offsets(text: str) -> Callable[[int], int]:
    """From the number of a line to its offset for `recall`, which counts a long one as several.

    Where an earlier shortening cut a long line, the offset may fall a little early.
    """
    starts, shifts = [0], [0]
    text, number, at = "\n" + text, 0, 0
    for found in _SHIFTING.finditer(text):
        number, at = number + text.count("\n", at, found.start() + 1), found.start() + 1
        if found["long"]:
            starts.append(number + 1)
            shifts.append(shifts[-1] + (len(found["long"]) - 1) // LINE_CHARS)
        elif int(found["first"]) == number <= int(found["last"]):  # It was shortened before.
            starts.append(number)
            shifts.append(int(found["offset"] or number) - number)
            number = int(found["last"])
    return lambda line: line + shifts[bisect(starts, line) - 1]


def with_marks(chosen: dict[int, str], last: int, ref: str, offset_of: Callable[[int], int]) -> str:
    """The chosen lines, given by number, with a mark in each gap."""
    parts: list[str] = []
    before = 0
    for number in [*sorted(chosen), last + 1]:
        if number > before + 1:
            offset = offset_of(before + 1)
            how = f"; recall {ref} with offset {offset}" if ref else ""
            how = how or (f"; offset {offset}" if offset > before + 1 else "")
            parts.append(f"[… lines {before + 1}-{number - 1} omitted{how}]")
            ref = ""  # Once is enough to show how.
        parts.append(chosen.get(number, ""))
        before = number
    if ref:  # No line is missing, but a long one was cut.
        parts.insert(0, f"[… recall {ref} for the whole]")
    return "\n".join(parts[:-1])
