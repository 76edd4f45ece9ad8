"""The lines of an output that are worth showing: its ends, its errors, and what stands out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gptcompact.shortening.alarms import ALARM, ALARM_STEMS
from gptcompact.shortening.marks import OMITTED
from gptcompact.text import line_end

_BLOCK = 1 << 16  # Characters split into lines at a time.
_FINDS_PER_BLOCK, _TRIES_PER_FIND = 12, 8
_MOST_MARKS = 5_000
_MOST_SHAPES, _SHAPE_CHARS = 100_000, 200
_CHARS_PER_TOKEN = 4
_AROUND_STEM_CHARS = 30  # Enough to tell an alarm from a part of a name.
_SLACK_CHARS = 100  # A line that is over its width by less is not cut.
_NEAR = (1, -1, 2, 3, -2, 4, -3)  # Which neighbours of an alarming line explain it best.
_MOST_NEW_SHAPES, _MOST_NEW_SHARE = 48, 0.25  # Of a block. If more is new, nothing stands out.
_REPEATS = 4  # From so many in a row, lines are dull.

# A line's worth, where the first and the last have 1.
_ALARM_WORTH, _NEAR_WORTH, _NEW_SHAPE_WORTH = 0.9, 0.4, 0.3
DULL_WORTH = 0.01  # What repeats is worth less than this.
_ALARM_HALF_LIFE = 8  # In alarms, counted from the first or the last.
_EDGE_LINES, _EDGE_POWER = 4, 0.7  # How worth falls from an end inwards.


@dataclass(frozen=True, slots=True)
class _Block:
    """Consecutive lines of the output."""

    first: int  # The number of its first line.
    text: str

    def shapes(self) -> list[bytes]:
        """Lines that differ only in numbers and letter case have one shape."""
        return (
            self.text.encode("utf-8", "replace").translate(None, b"0123456789").lower().split(b"\n")
        )


@dataclass(frozen=True, slots=True)
class Candidate:
    """A line that could be shown."""

    worth: float
    number: int
    text: str


def candidates(text: str, budget: int, width: int) -> tuple[list[Candidate], int]:
    """Lines worth showing, best first, and the number of the last line."""
    reach = budget * _CHARS_PER_TOKEN  # No more characters than this can be shown from either end.
    seen: set[bytes] = set()
    alarms: list[list[Candidate]] = []
    found: list[Candidate] = []
    start: list[_Block] = []
    end: list[_Block] = []
    last = 0
    for block in _blocks(text, width):
        last = block.first + block.text.count("\n")
        if block.text:
            found += _standing_out(block, seen, alarms)
        if sum(len(each.text) + 1 for each in start) < reach:
            start.append(block)
        end = [*end[-(reach // _BLOCK + 1) :], block]
    found += _edge(_numbered(start, 1), budget)
    found += _edge(_numbered(end, -1), budget)
    for at, group in enumerate(alarms):  # The first errors are causes, and the last are verdicts.
        rank = min(at, len(alarms) - 1 - at)
        if rank < budget:
            found += [
                Candidate(n.worth / (1 + rank / _ALARM_HALF_LIFE), n.number, n.text) for n in group
            ]
    return sorted(found, key=lambda line: -line.worth)[: budget * 2], last


def _blocks(text: str, width: int) -> Iterator[_Block]:
    """Whole lines. A text that was shortened before keeps the line numbers of its original."""
    at, number, stop = 0, 1, len(text) - text.endswith("\n")
    marked = 0 < text.count("[… lines ") <= _MOST_MARKS
    while at <= stop:
        end = stop if stop - at <= _BLOCK else text.rfind("\n", at, at + _BLOCK)
        if end < 0:
            end = line_end(text, at)
            part = cut_line(text, at, end, width)
        else:
            part = text[at:end]
        done = 0
        for mark in OMITTED.finditer(part) if marked else ():
            if int(mark[1]) == number + part.count("\n", done, mark.start()) <= int(mark[2]):
                if mark.start() > done:
                    yield _Block(number, part[done : mark.start() - 1])
                number, done = int(mark[2]) + 1, mark.end() + 1
        if done <= len(part):
            yield _Block(number, part[done:])
            number += part.count("\n", done) + 1
        at = end + 1


def _standing_out(
    block: _Block, seen: set[bytes], alarms: list[list[Candidate]]
) -> list[Candidate]:
    """Lines of a new shape amid repetition. Those that sound like errors go to `alarms`."""
    shapes = block.shapes()
    fresh = [shape for shape in dict.fromkeys(shapes) if shape not in seen]
    if not fresh:
        return []
    if len(seen) < _MOST_SHAPES:
        seen.update(fresh)
    lines = block.text.split("\n")
    for shape in _alarming(b"\n".join(fresh)):
        at = shapes.index(shape)
        near = [(_NEAR_WORTH / (1 + rank / 2), at + step) for rank, step in enumerate(_NEAR)]
        around = [(worth, n) for worth, n in [(_ALARM_WORTH, at), *near] if 0 <= n < len(lines)]
        alarms.append([Candidate(worth, block.first + n, lines[n]) for worth, n in around])
    if len(fresh) > min(len(shapes) * _MOST_NEW_SHARE, _MOST_NEW_SHAPES):
        return []
    return [
        Candidate(_NEW_SHAPE_WORTH, block.first + at, lines[at]) for at in map(shapes.index, fresh)
    ]


def _alarming(shapes: bytes) -> list[bytes]:
    found: dict[int, bytes] = {}
    for stem in ALARM_STEMS:
        wanted, end = len(found) + _FINDS_PER_BLOCK, 0
        for _ in range(_FINDS_PER_BLOCK * _TRIES_PER_FIND):
            if len(found) >= wanted or (at := shapes.find(stem.encode(), end)) < 0:
                break
            start = shapes.rfind(b"\n", 0, at) + 1
            if (end := shapes.find(b"\n", at)) < 0:
                end = len(shapes)
            around = shapes[max(start, at - _AROUND_STEM_CHARS) : min(end, at + _AROUND_STEM_CHARS)]
            if ALARM.search(around.decode(errors="ignore")):
                found[start] = shapes[start:end]
    return [found[start] for start in sorted(found)]


def _numbered(blocks: list[_Block], direction: int) -> Iterator[tuple[int, str]]:
    for block in blocks[::direction]:
        yield from list(enumerate(block.text.split("\n"), block.first))[::direction]


def _edge(lines: Iterator[tuple[int, str]], most: int) -> Iterator[Candidate]:
    """Lines from one end inwards. A run that brings nothing new is dull, or worthless if exact."""
    shapes: set[str] = set()
    texts: set[str] = set()
    dull = same = 0
    for distance, (number, text) in enumerate(islice(lines, most)):
        shape = _shape(text)
        dull = dull + 1 if shape in shapes else 0
        same = same + 1 if text in texts else 0
        shapes.add(shape)
        texts.add(text)
        if same < min(distance, _REPEATS) or not same:
            worth = 1 / (1 + distance / _EDGE_LINES) ** _EDGE_POWER
            yield Candidate(
                worth * DULL_WORTH if dull >= _REPEATS else max(worth, DULL_WORTH), number, text
            )


def _shape(text: str) -> str:
    return re.sub(r"\d+", "", text[:_SHAPE_CHARS])


def cut_line(text: str, start: int, end: int, width: int) -> str:
    """A long line's two ends, and the first error between them."""
    if end - start <= width + _SLACK_CHARS:
        return text[start:end]
    third = width // 3
    inside = _first_alarm(text, start + third, end - third)
    if inside < start + 2 * third:
        middle = text[start + third : start + 2 * third]
    else:
        middle = " […] " + text[inside - third // 3 : min(inside + third * 2 // 3, end - third)]
    return f"{text[start : start + third]}{middle} [… a long line is cut] {text[end - third : end]}"


def _first_alarm(text: str, start: int, end: int) -> int:
    for at in range(start, end, _BLOCK):
        part = text[at : min(at + _BLOCK, end)].encode("ascii", "replace").lower()
        if hits := [hit for stem in ALARM_STEMS if (hit := part.find(stem.encode())) >= 0]:
            return at + min(hits)
    return -1
