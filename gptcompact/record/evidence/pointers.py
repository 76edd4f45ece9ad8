"""Find the lines that the model points at, among those that the conversation has shown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gptcompact.record.evidence.files import Files
from gptcompact.record.evidence.lines import number_of
from gptcompact.record.evidence.quotable import Quotable
from gptcompact.record.evidence.sources import File
from gptcompact.record.notes import quotes

_RANGE = r"L?(\d{1,9})(?: ?[-–] ?L?(\d{1,9}))?"
_NUMBERS = re.compile(rf"[ :#(]+(?:lines? )?(?:{_RANGE}(?:, ?)?)++\)?(?: .*)?", re.IGNORECASE)
_PATH = re.compile(r"[`\"']?([^:`\"']+?)[`\"']?(?=:|$| \(?(?:lines? )?L?\d|#L)", re.IGNORECASE)
_AFTER_OPENING = 20  # Lines, where only the first of a passage can be found.
_LONGEST = 1_000  # Lines. A longer passage means that its end was found in the wrong place.
_TELLING_CHARS = 12


class PointedLines(NamedTuple):
    """The lines that a pointer leads to, in the quotable with this index."""

    quotable: int
    lines: range


def follow_pointers(
    pointers: Sequence[str], quotables: Sequence[Quotable], files: Files
) -> list[PointedLines]:
    """A pointer that leads nowhere is dropped alone."""
    places = {quotable.source: at for at, quotable in enumerate(quotables)}
    texts = ["\n".join(quotable.lines) for quotable in quotables] if pointers else []
    # A file tells how things are now, and among outputs the newest does.
    order = sorted(range(len(quotables)), key=lambda at: (not quotables[at].is_file, -at))
    pointed: list[PointedLines] = []
    for pointer in pointers:
        path = _PATH.match(pointer)
        file = path and _file(path[1], files)
        rest = pointer[path.end() :] if path else ""
        if file and (not rest.strip(" :") or _NUMBERS.fullmatch(rest)):
            at = places[file]
            pointed += (PointedLines(at, lines) for lines in _by_number(rest, file, quotables[at]))
        elif (
            path
            and _NUMBERS.fullmatch(rest)
            and (read := [*_in_document(path[1], rest, quotables)])
        ):
            pointed += read
        else:
            readings = [] if file else [pointer]
            if rest.startswith(":"):
                readings.append(rest[1:].strip())
            among = [places[file], *order] if file else order
            pointed += _by_words(readings, among, quotables, texts)
    return pointed


def _file(path: str, files: Files) -> File | None:
    """A model may leave out the start of a path."""
    tails = [f for f in files.named(path) if f"/{f.head.title}".endswith(f"/{path.lstrip('./')}")]
    return files.at_path(path) or max(tails, key=lambda file: file.seen, default=None)


def _ranges(numbers: str) -> Iterator[list[int]]:
    for found in re.finditer(_RANGE, re.split(r"(?<=\d)\)? (?![-–])", numbers.strip(" :#("))[0]):
        yield sorted((int(found[1]), int(found[2] or found[1])))


def _in_document(path: str, numbers: str, quotables: Sequence[Quotable]) -> Iterator[PointedLines]:
    """A document's lines are not its file's, so they stand only in the calls that read it."""
    for at, quotable in enumerate(quotables):
        if quotable.source.head.tool == "read" and path.lstrip("./") in quotable.source.head.title:
            for first, last in _ranges(numbers):
                rows = [
                    n for n, line in enumerate(quotable.lines) if first <= number_of(line) <= last
                ]
                if rows:
                    yield PointedLines(at, range(rows[0], rows[-1] + 1))


def _by_number(numbers: str, file: File, quotable: Quotable) -> Iterator[range]:
    """The numbers are those that the model saw, and edits may have moved the lines since."""
    if not numbers.strip(" :"):
        yield range(len(quotable.lines))
    for first, last in _ranges(numbers):
        seen = [n for n in range(first, min(last, first + _LONGEST) + 1) if n in file.as_numbered]
        start, end = (_shift(order, file, quotable) for order in (seen, seen[::-1]))
        if quotable.is_numbered or start is not None:
            low, high = (
                max(first - 1 + (start or 0), 0),
                last + (start or 0 if end is None else end),
            )
            yield range(low, min(max(high, low + 1), len(quotable.lines)))


def _shift(numbers: list[int], file: File, quotable: Quotable) -> int | None:
    """How far the first of these lines that can be told from all others has moved."""
    for number in numbers:
        key = file.as_numbered[number].strip()
        if len(key) >= _TELLING_CHARS and quotable.keys.count(key) == 1:
            return quotable.keys.index(key) - (number - 1)
    return 0 if numbers and quotable.keys[numbers[0] - 1 : numbers[0]] else None


def _by_words(
    readings: list[str], among: list[int], quotables: Sequence[Quotable], texts: list[str]
) -> list[PointedLines]:
    whole = [(words, 0) for words in readings]
    openings = [(quotes.opening(words), _AFTER_OPENING) for words in readings]
    for words, more in [*whole, *openings]:
        for at in among:
            if span := quotes.span_of(words, texts[at]):
                first, last = (texts[at].count("\n", 0, place) for place in span)
                last = last + more if last - first < _LONGEST else first + _AFTER_OPENING
                return [PointedLines(at, range(first, min(last + 1, len(quotables[at].lines))))]
            if quotes.span_of(quotes.opening(words), quotables[at].source.head.title):
                return [PointedLines(at, range(len(quotables[at].source.arguments)))]
    return []
