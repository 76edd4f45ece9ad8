"""Fit a large output into a budget by what matters in it, at a cost that its size barely moves."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from gptcompact.record.alarms import ALARM, ALARM_STEMS
from gptcompact.text import LINE_CHARS
from gptcompact.tokens import Count

_BLOCK = 1 << 16  # Characters split into lines at a time.
_FINDS_PER_BLOCK = 12
_MOST_MARKS = 5_000
_MOST_SHAPES = 100_000
_NEAR = (1, -1, 2, 3, -2, 4, -3)  # Which neighbours of an alarming line explain it best.
_DULL = 0.01  # What repeats is worth less than this, and may take only a share of the budget.
_DULL_SHARE = 0.2
_MARK = (
    r"\[… lines (?P<first>\d{1,12})-(?P<last>\d{1,12}) omitted"
    r"(?:;[^\n]{0,200} offset (?P<offset>\d{1,12}))?\]$"
)
_OMITTED = re.compile(f"^{_MARK}", re.MULTILINE)
_SHIFTING = re.compile(rf"\n(?:{_MARK}|(?P<long>[^\n]{{{LINE_CHARS + 1},}}+))", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Block:
    first: int  # The number of its first line.
    text: str

    def shapes(self) -> list[bytes]:
        """Lines that differ only in numbers and letter case have one shape."""
        return (
            self.text.encode("utf-8", "replace").translate(None, b"0123456789").lower().split(b"\n")
        )


@dataclass(frozen=True, slots=True)
class _Line:
    worth: float
    number: int
    text: str


def shorten(text: str, budget: int, count: Count, ref: str = "") -> str:
    """Keep the start, the end, errors and whatever stands out; name the omitted lines by number."""
    if fits(text, budget, count):
        return text
    width = max(160, budget * 3 // min(text.count("\n") + 1, 12))
    lines, last = _candidates(text, max(budget, 1), width)
    room, offset_of = budget, _offsets(text if ref else "")
    while room > 0 and (chosen := _choose(lines, room, count, width)):
        short = _join(chosen, last, ref, offset_of)
        if (excess := count(short) - budget) <= 0:
            return short
        room -= max(excess, budget // 50)
    return clip(text, budget, count, ref)


def fits(text: str, budget: int, count: Count) -> bool:
    """Stops counting as soon as the answer is plain."""
    step, seen = max(budget * 2, 2_000), 0
    for at in range(0, len(text) - step, step):
        seen += count(text[at : at + step]) - 2  # A cut may split a token.
        if seen > budget:
            return False
    return count(text) <= budget


def clip(text: str, budget: int, count: Count, ref: str = "") -> str:
    """The start and the end of a text, whatever its lines."""
    if fits(text, budget, count):
        return text
    for mark in (f" [… recall {ref} for the rest] " if ref else " […] ", "…"):
        keep = min(len(text), budget * 6)
        while keep > 0:
            short = text[: keep - keep // 3] + mark + text[len(text) - keep // 3 :]
            if (size := count(short)) <= budget:
                return short
            keep = min(keep * budget // size, keep * 19 // 20)
    return ""


def _candidates(text: str, budget: int, width: int) -> tuple[list[_Line], int]:
    """Lines worth showing, best first, and the number of the last line."""
    reach = budget * 4  # No more characters than this can be shown from either end.
    seen: set[bytes] = set()
    alarms: list[list[_Line]] = []
    found: list[_Line] = []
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
            found += [_Line(n.worth / (1 + rank / 8), n.number, n.text) for n in group]
    return sorted(found, key=lambda line: -line.worth)[: budget * 2], last


def _blocks(text: str, width: int) -> Iterator[_Block]:
    """Whole lines. A text that was shortened before keeps the line numbers of its original."""
    at, number, stop = 0, 1, len(text) - text.endswith("\n")
    marked = 0 < text.count("[… lines ") <= _MOST_MARKS
    while at <= stop:
        end = stop if stop - at <= _BLOCK else text.rfind("\n", at, at + _BLOCK)
        if end < 0:
            end = text.find("\n", at, stop) % (stop + 1)
            part = _excerpt(text, at, end, width)
        else:
            part = text[at:end]
        done = 0
        for mark in _OMITTED.finditer(part) if marked else ():
            if int(mark[1]) == number + part.count("\n", done, mark.start()) <= int(mark[2]):
                if mark.start() > done:
                    yield _Block(number, part[done : mark.start() - 1])
                number, done = int(mark[2]) + 1, mark.end() + 1
        if done <= len(part):
            yield _Block(number, part[done:])
            number += part.count("\n", done) + 1
        at = end + 1


def _standing_out(block: _Block, seen: set[bytes], alarms: list[list[_Line]]) -> list[_Line]:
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
        near = [(0.4 / (1 + rank / 2), at + step) for rank, step in enumerate(_NEAR)]
        around = [(worth, n) for worth, n in [(0.9, at), *near] if 0 <= n < len(lines)]
        alarms.append([_Line(worth, block.first + n, lines[n]) for worth, n in around])
    if len(fresh) > min(len(shapes) // 4, 4 * _FINDS_PER_BLOCK):
        return []
    return [_Line(0.3, block.first + at, lines[at]) for at in map(shapes.index, fresh)]


def _alarming(shapes: bytes) -> list[bytes]:
    found: dict[int, bytes] = {}
    for stem in ALARM_STEMS:
        wanted, end = len(found) + _FINDS_PER_BLOCK, 0
        for _ in range(_FINDS_PER_BLOCK * 8):
            if len(found) >= wanted or (at := shapes.find(stem.encode(), end)) < 0:
                break
            start = shapes.rfind(b"\n", 0, at) + 1
            end = shapes.find(b"\n", at) % (len(shapes) + 1)
            if ALARM.search(
                shapes[max(start, at - 30) : min(end, at + 30)].decode(errors="ignore")
            ):
                found[start] = shapes[start:end]
    return [found[start] for start in sorted(found)]


def _numbered(blocks: list[_Block], direction: int) -> Iterator[tuple[int, str]]:
    for block in blocks[::direction]:
        yield from list(enumerate(block.text.split("\n"), block.first))[::direction]


def _edge(lines: Iterator[tuple[int, str]], most: int) -> Iterator[_Line]:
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
        if same < min(distance, 4) or not same:
            worth = 1 / (1 + distance / 4) ** 0.7
            yield _Line(worth * _DULL if dull > 3 else max(worth, _DULL), number, text)


def _shape(text: str) -> str:
    return re.sub(r"\d+", "", text[:200])


def _choose(lines: list[_Line], room: int, count: Count, width: int) -> dict[int, str]:
    chosen: dict[int, str] = {}
    mark = count("[… lines 1000-2000 omitted]\n")
    left, misses = room - mark, 0
    for line in lines:
        if line.worth < _DULL:
            left = min(left, int(room * _DULL_SHARE))
        if line.number in chosen:
            continue
        text = _excerpt(line.text, 0, len(line.text), min(width, max(room, 40) * 3))
        gaps = (line.number > 1) - (line.number - 1 in chosen) - (line.number + 1 in chosen)
        cost = count(text + "\n") + mark * gaps * bool(chosen)
        if cost <= left:
            chosen[line.number], left = text, left - cost
        elif (misses := misses + 1) > 20 or not chosen:
            break
    return chosen


def _excerpt(text: str, start: int, end: int, width: int) -> str:
    """A long line's two ends, and the first error between them."""
    if end - start <= width + 100:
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


def _offsets(text: str) -> Callable[[int], int]:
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


def _join(chosen: dict[int, str], last: int, ref: str, offset_of: Callable[[int], int]) -> str:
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
