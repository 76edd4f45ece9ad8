"""Output as lines that can be quoted."""

import re

from gptcompact.record.format import GAP

_NUMBERED = re.compile(r" {0,8}(\d{1,9})(?:\t|→|[:|] ?| \| ?|$)")
_HIT = re.compile(r"([^\s:]{1,300}?\.[a-z]\w{0,7})[:-](?=\d+[:-])")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_PIECE = re.compile(r".{100,240}[,;.。] |.{100,240} |.{1,240}")
LONG_LINE = 400
_MANY, _TINY_CHARS, _KEPT_AT_EACH_END = 4_000, 16, 1_000


def plain_lines(text: str) -> list[str]:
    """Without colour codes."""
    return (_COLOUR.sub("", text) if "\x1b" in text else text).splitlines()


def thinned(lines: list[str]) -> list[str]:
    """Of thousands of tiny lines, such as a column of numbers, only the ends are of use."""
    if len(lines) > _MANY and sum(map(len, lines)) < _TINY_CHARS * len(lines):
        return [*lines[:_KEPT_AT_EACH_END], GAP, *lines[-_KEPT_AT_EACH_END:]]
    return lines


def wrapped(lines: list[str]) -> list[str]:
    """Break very long lines into pieces, so that a part of one can be quoted."""
    if max(map(len, lines), default=0) <= LONG_LINE:
        return lines
    return [piece for line in lines for piece in _pieces(line)]


def _pieces(line: str) -> list[str]:
    if len(line) <= LONG_LINE:
        return [line]
    *pieces, last = _PIECE.findall(line)
    return [*(f"{piece}…" for piece in pieces), last]


def by_file(lines: list[str]) -> list[str]:
    """Search hits in the form `path:12:text` name their path once, above them."""
    grouped: list[str] = []
    path = ""
    for line in lines:
        if found := _HIT.match(line):
            if found[1] != path:
                grouped.append(found[1])
            path, line = found[1], line[found.end() :]
        grouped.append(line)
    return grouped


def number_of(line: str) -> int:
    """The line number in front, or 0."""
    return int(found[1]) if (found := _NUMBERED.match(line)) else 0


def numbered_runs(lines: list[str]) -> list[tuple[int, list[str]]]:
    """Runs of lines with consecutive numbers in front: each run's first number, and bare lines."""
    runs: list[tuple[int, list[str]]] = []
    expected = -1
    for line in lines:
        if found := _NUMBERED.match(line):
            if (number := int(found[1])) != expected:
                runs.append((number, []))
            runs[-1][1].append(line[found.end() :])
            expected = number + 1
    count = sum(len(run) for _, run in runs)
    return runs if count * 2 >= len(lines) and count >= len(runs) * min(2, len(lines)) else []
