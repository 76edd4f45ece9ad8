"""Find the lines that the model points at, among those that the conversation has shown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gptcompact.record.evidence.files import Files
from gptcompact.record.evidence.lines import number_of
from gptcompact.record.evidence.sheets import Sheet
from gptcompact.record.evidence.sources import File
from gptcompact.record.notes import quotes

_RANGE = r"L?(\d{1,9})(?: ?[-–] ?L?(\d{1,9}))?"
_NUMBERS = re.compile(rf"[ :#(]+(?:lines? )?(?:{_RANGE}(?:, ?)?)++\)?(?: .*)?", re.IGNORECASE)
_PATH = re.compile(r"[`\"']?([^:`\"']+?)[`\"']?(?=:|$| \(?(?:lines? )?L?\d|#L)", re.IGNORECASE)
_AFTER_OPENING = 20  # Lines, where only the first of a passage can be found.
_LONGEST = 1_000  # Lines. A longer passage means that its end was found in the wrong place.
_TELLING_CHARS = 12


class Stretch(NamedTuple):
    sheet: int
    lines: range


def resolve(pointers: Sequence[str], sheets: Sequence[Sheet], files: Files) -> list[Stretch]:
    """A pointer that leads nowhere is dropped alone."""
    places = {sheet.source: at for at, sheet in enumerate(sheets)}
    texts = ["\n".join(sheet.lines) for sheet in sheets] if pointers else []
    # A file tells how things are now, and among outputs the newest does.
    order = sorted(range(len(sheets)), key=lambda at: (not sheets[at].is_file, -at))
    stretches: list[Stretch] = []
    for pointer in pointers:
        path = _PATH.match(pointer)
        file = path and _file(path[1], files)
        rest = pointer[path.end() :] if path else ""
        if file and (not rest.strip(" :") or _NUMBERS.fullmatch(rest)):
            at = places[file]
            stretches += (Stretch(at, lines) for lines in _by_number(rest, file, sheets[at]))
        elif path and _NUMBERS.fullmatch(rest) and (read := [*_in_document(path[1], rest, sheets)]):
            stretches += read
        else:
            readings = [pointer] * (not file) + [rest[1:].strip()] * rest.startswith(":")
            among = [places[file], *order] if file else order
            stretches += _by_words(readings, among, sheets, texts)
    return stretches


def _file(path: str, files: Files) -> File | None:
    """A model may leave out the start of a path."""
    tails = [f for f in files.named(path) if f"/{f.head.title}".endswith(f"/{path.lstrip('./')}")]
    return files.find(path) or max(tails, key=lambda file: file.seen, default=None)


def _ranges(numbers: str) -> Iterator[list[int]]:
    for found in re.finditer(_RANGE, re.split(r"(?<=\d)\)? (?![-–])", numbers.strip(" :#("))[0]):
        yield sorted((int(found[1]), int(found[2] or found[1])))


def _in_document(path: str, numbers: str, sheets: Sequence[Sheet]) -> Iterator[Stretch]:
    """A document's lines are not its file's, so they stand only in the calls that read it."""
    for at, sheet in enumerate(sheets):
        if sheet.source.head.tool == "read" and path.lstrip("./") in sheet.source.head.title:
            for first, last in _ranges(numbers):
                rows = [n for n, line in enumerate(sheet.lines) if first <= number_of(line) <= last]
                if rows:
                    yield Stretch(at, range(rows[0], rows[-1] + 1))


def _by_number(numbers: str, file: File, sheet: Sheet) -> Iterator[range]:
    """The numbers are those that the model saw, and edits may have moved the lines since."""
    if not numbers.strip(" :"):
        yield range(len(sheet.lines))
    for first, last in _ranges(numbers):
        seen = [n for n in range(first, min(last, first + _LONGEST) + 1) if n in file.as_numbered]
        start, end = (_shift(order, file, sheet) for order in (seen, seen[::-1]))
        if sheet.is_numbered or start is not None:
            low, high = (
                max(first - 1 + (start or 0), 0),
                last + (start or 0 if end is None else end),
            )
            yield range(low, min(max(high, low + 1), len(sheet.lines)))


def _shift(numbers: list[int], file: File, sheet: Sheet) -> int | None:
    """How far the first of these lines that can be told from all others has moved."""
    for number in numbers:
        key = file.as_numbered[number].strip()
        if len(key) >= _TELLING_CHARS and sheet.keys.count(key) == 1:
            return sheet.keys.index(key) - (number - 1)
    return 0 if numbers and sheet.keys[numbers[0] - 1 : numbers[0]] else None


def _by_words(
    readings: list[str], among: list[int], sheets: Sequence[Sheet], texts: list[str]
) -> list[Stretch]:
    whole = [(words, 0) for words in readings]
    openings = [(quotes.opening(words), _AFTER_OPENING) for words in readings]
    for words, more in [*whole, *openings]:
        for at in among:
            if span := quotes.find(words, texts[at]):
                first, last = (texts[at].count("\n", 0, place) for place in span)
                last = last + more if last - first < _LONGEST else first + _AFTER_OPENING
                return [Stretch(at, range(first, min(last + 1, len(sheets[at].lines))))]
            if quotes.find(quotes.opening(words), sheets[at].source.head.title):
                return [Stretch(at, range(len(sheets[at].source.arguments)))]
    return []
