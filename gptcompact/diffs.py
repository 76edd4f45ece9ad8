"""The difference between two versions of a file, for people."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from io import BytesIO
from itertools import takewhile
from operator import eq

_MOST_COMPARED_LINES = 2_000  # difflib is quadratic; past this, all of the span is shown.
_CONTEXT_LINES = 3
# Marks the lines before a change, or difflib could match them with the end of what was added.
_LEADING = "\r"


def lines_of(data: bytes) -> list[bytes]:
    """With their endings. Only a line feed ends a line, as for `read`."""
    return BytesIO(data).readlines()


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are the same at the start, and then at the end."""
    start = sum(takewhile(bool, map(eq, old, new)))
    return start, sum(takewhile(bool, map(eq, old[start:][::-1], new[start:][::-1])))


def changed_lines(before: bytes, after: bytes) -> tuple[int, int]:
    """The first and the last line of `after` that differ. For a removal, the line beside it."""
    new = lines_of(after)
    start, end = shared_ends(lines_of(before), new)
    first = min(start + 1, max(len(new), 1))
    return first, max(len(new) - end, first)


def diff(before: bytes, after: bytes) -> str:
    """A unified diff without file names. Bytes that change unseen are spelt out."""
    from difflib import unified_diff

    if all(data.startswith(BOM_UTF8) for data in (before, after)):
        before, after = before.removeprefix(BOM_UTF8), after.removeprefix(BOM_UTF8)
    if all(data.count(b"\r\n") == data.count(b"\n") for data in (before, after)):
        before, after = before.replace(b"\r\n", b"\n"), after.replace(b"\r\n", b"\n")
    old_lines, new_lines = lines_of(before), lines_of(after)
    same = shared_ends(old_lines, new_lines)
    start, end = (max(n - _CONTEXT_LINES, 0) for n in same)
    old, new = (
        [_spelt(lines[at]) + _LEADING * (at < same[0]) for at in range(start, len(lines) - end)]
        for lines in (old_lines, new_lines)
    )
    if len(old) + len(new) > _MOST_COMPARED_LINES:
        rows = ["@@ -1 +1 @@", *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        rows = list(unified_diff(old, new, n=_CONTEXT_LINES, lineterm=""))[2:]
    shown = (_hunk_heading(row, start) if row[0] == "@" else row for row in rows)
    return "\n".join(shown).replace(_LEADING, "")


def _spelt(line: bytes) -> str:
    text = line.decode("utf-8", "backslashreplace").replace("\r", "␍").replace("\ufeff", "\\ufeff")
    return text[:-1] if text.endswith("\n") else f"{text}\n\\ No newline at end of file"


def _hunk_heading(row: str, skipped: int) -> str:
    line = row.split("+")[1].split()[0].split(",")[0]
    return f"@@ line {max(int(line), 1) + skipped} @@"
