"""Where a message may be cut without changing what it says."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gptcompact.record import tuning
from gptcompact.record.format import CUT

_END = re.compile(r"[.!?؟।][\"'”’)\]]*+[ \t]+|[。！？][」』”）]*+[ \t]*+|\n\s*")
_ABBREVIATION = re.compile(
    r"(?:\b[^\W\d]|(?:^|\s)\d\d?|\b(?:approx|aprox|etc|vs|max|min|incl|excl|resp|fig|dr|mrs?|ms|st"
    r"|prof|ca|bzw|ggf|inkl|usw|evtl|env|ex|cf))\.\Z",
    re.IGNORECASE,
)
_LONGEST_ABBREVIATION = 8
# A line that ends in a colon, with the items under it: marked ones, or else a block of lines.
_LIST = re.compile(
    r"[:：][* \t]*+\r?\n(?:(?:\s*(?:[-*•+]|\d\d?[.)]) [^\n]*+(?:\n[ \t]+\S[^\n]*+)*+)++"
    r"|(?:\n?[ \t]*+\S[^\n]*+)++)"
)
_LIST_CHARS = 1_500  # A longer list is data.
_LINE = re.compile(r"[^\n]*+\s*")
_CHUNK = re.compile(r".{1,200}\s+|.{1,100}", re.DOTALL)
_CUT = re.compile(rf"({re.escape(CUT)}\s*)")


def sentences(text: str) -> list[str]:
    """Each with the space after it. Joined, they are the text."""
    return [text[start:end] for start, end in pairwise([0, *_ends(text), len(text)]) if end > start]


def pieces(text: str) -> list[str]:
    """The parts that are kept or left out whole: a short text, a list, a line or a sentence."""
    if len(text) <= tuning.WHOLE_CHARS:
        return [text] if text else []
    return [piece for part in _CUT.split(text) for piece in _pieces(part)]


def widened(text: str, start: int, end: int) -> tuple[int, int]:
    """A span grown to whole sentences, with the list that it heads or stands in."""
    low = max(start - tuning.WHOLE_CHARS, 0)
    ends = [low + at for at in _ends(text[low : end + tuning.WHOLE_CHARS])]
    edges = ends + [at for at in (0, len(text)) if low <= at <= end + tuning.WHOLE_CHARS]
    start = max((at for at in edges if at <= start), default=start)
    end = min((at for at in edges if at >= end), default=end)
    end = start + len(text[start:end].rstrip())
    return start, max(end, list_end(text, end))


def list_end(text: str, at: int) -> int:
    """The end of the list whose heading ends here, or 0."""
    colon = len(text[:at].rstrip("*")) - 1
    found = _LIST.match(text, colon) or _LIST.match(text, at)
    return found.end() if found and found.end() - at <= _LIST_CHARS else 0


def heading_of(text: str, at: int) -> tuple[int, int] | None:
    """The span of the line that heads the list in which this place stands."""
    for found in _LIST.finditer(text, max(at - _LIST_CHARS, 0), at + _LIST_CHARS):
        if found.start() < at < found.end():
            return text.rfind("\n", 0, found.start()) + 1, found.start() + 1
    return None


def _ends(text: str) -> Iterator[int]:
    for found in _END.finditer(text):
        at = found.start() + 1
        before = text[max(at - _LONGEST_ABBREVIATION, 0) : at]
        goes_on = text[found.end() : found.end() + 1].isdigit() or _ABBREVIATION.search(before)
        if text[at - 1] != "." or not goes_on:
            yield found.end()


def _pieces(text: str) -> Iterator[str]:
    at = 0
    while at < len(text):
        line = _line(text, at)
        heads = line.rstrip().endswith((":", "：", "*")) and len(line) <= tuning.WHOLE_CHARS
        if heads and (end := list_end(text, at + len(line.rstrip()))):
            line = text[at:end] + _line(text, end)
            yield line
        elif len(line) <= tuning.WHOLE_CHARS:
            yield line
        else:
            for sentence in sentences(line):
                is_long = len(sentence) > tuning.WHOLE_CHARS
                yield from _CHUNK.findall(sentence) if is_long else [sentence]
        at += len(line)


def _line(text: str, at: int) -> str:
    found = _LINE.match(text, at)
    return found[0] if found else ""
