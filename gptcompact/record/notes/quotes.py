"""Find a model's quotation in a text, whatever it did to spacing, case and quotation marks."""

import re
from collections.abc import Iterator
from functools import lru_cache

_ELISION = re.compile(r"[\"“”`]?\s(?:\.\.\.|…|\[…\]|\[\.\.\.\])\s[\"“”`]?")
_WRAPPED = re.compile(r"[\"'“„«「`](.+?)[\"'”“»」`][.,]?")
_ALIKE = {sign: f"[{signs}]" for signs in ("'‘’", '"“”„', "-‐–—") for sign in signs}
_ENDING = ".,;。… "
_LEAST_CHARS = 2
_MOST_CHARS = 1_200  # The ends of a longer quotation find it as well.


def span_of(quotation: str, text: str) -> tuple[int, int] | None:
    """The span of the words, or from the first to the last where they are joined by "..."."""
    for first, *others in _readings(quotation):
        if start := first.search(text):
            end: re.Match[str] | None = start
            for pattern in others:
                end = end and pattern.search(text, max(end.end() - 1, 0))
            if end:
                return start.start(), end.end()
    return None


def opening(quotation: str) -> str:
    """The words before the first "..."."""
    return _ELISION.split(quotation)[0]


@lru_cache(maxsize=1_024)
def _readings(quotation: str) -> list[list[re.Pattern[str]]]:
    """The ways to read it, the most literal first."""
    quotation = quotation.strip()
    unwrapped = found[1].strip() if (found := _WRAPPED.fullmatch(quotation)) else quotation
    readings = [[quotation], [unwrapped], _ELISION.split(unwrapped)]
    distinct = dict.fromkeys(tuple(_ends(reading)) for reading in readings)
    return [
        list(map(_pattern, parts))
        for parts in distinct
        if parts and all(len(part) >= _LEAST_CHARS for part in parts)
    ]


def _ends(parts: list[str]) -> Iterator[str]:
    for part in parts:
        words = " ".join(part.strip().rstrip(_ENDING).split())
        if len(words) <= _MOST_CHARS:
            yield words
        else:  # The second end starts at a word, unless there is no space near.
            head, tail = words[: _MOST_CHARS // 2], words[-_MOST_CHARS // 2 :]
            yield from (head.rstrip(), tail.partition(" ")[2] or tail)


def _pattern(words: str) -> re.Pattern[str]:
    spelt = ("".join(_ALIKE.get(c) or re.escape(c) for c in word) for word in words.split())
    start = r"(?<![A-Za-z0-9])" if words[0].isascii() and words[0].isalnum() else ""
    return re.compile(start + r"\s+".join(spelt), re.IGNORECASE)
