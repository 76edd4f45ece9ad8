"""The second, close pass: where in one passage the query's words and exact texts stand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gptcompact.search.candidates import Postings
from gptcompact.search.database import Passage
from gptcompact.search.pages import count_lines
from gptcompact.search.words import fold, is_unspaced, unfold

EXCERPT_CHARS = 400
_NEAR = 200  # Words within so many characters belong together.
_MAX_PLACES = 6


@dataclass(frozen=True, slots=True)
class Exact:
    """Where an exact text stands in a passage."""

    start: int
    end: int
    whole: bool  # Not a part of a longer word.


class PassageMatch:
    """One passage, with the places of the query's words in it."""

    def __init__(self, passage: Passage, postings: list[Postings]) -> None:
        self.passage = passage
        self.folded = fold(passage.text)
        self.postings = postings
        self.places = [self._places(found) for found in postings]

    def share(self, term: int) -> float:
        """How well the passage matches a term, from 0 to 1."""
        found = self.postings[term]
        unlisted = found.count > len(found.rows) and bool(self.places[term])
        return found.rows.get(self.passage.row, float(unlisted))

    def densest(self) -> tuple[int, set[int]]:
        """Where the weightiest group of words starts, and its terms."""
        marks = sorted((at, term) for term, places in enumerate(self.places) for at in places)
        groups = (
            (at, {term for later, term in marks[n:] if later - at <= _NEAR})
            for n, (at, _) in enumerate(marks)
        )
        return max(groups, key=lambda group: self.weight(group[1]), default=(0, set()))

    def weight(self, terms: set[int]) -> float:
        return sum(self.postings[term].weight * self.share(term) for term in terms)

    def excerpt(self, start: int, end: int) -> tuple[int, str]:
        """Some lines around a range of the folded text, and the number of the first."""
        text = self.passage.text
        start, end = unfold(text, start), unfold(text, end)
        spare = max(0, EXCERPT_CHARS - (end - start))
        left = _opening(text, max(0, min(start - spare // 2, len(text) - EXCERPT_CHARS)), start)
        right = max(end, left + EXCERPT_CHARS)
        if right < len(text):
            right = max(text.rfind(" ", end, right), text.rfind("\n", end, right), 0) or right
        return self.passage.line + count_lines(text[: left + 1]) - 1, text[left:right].rstrip()

    def _places(self, found: Postings) -> list[int]:
        listed = self.passage.row in found.rows
        if not listed and found.count <= len(found.rows):
            return []
        term = found.term
        places = [at for root in term.roots for at in self._starts(root)]
        if listed and not places:  # Part of a camelCase name, or a more distant relative.
            places = [at for at in [self.folded.find(term.roots[0][:4])] if at >= 0]
        return places[:_MAX_PLACES]

    def _starts(self, root: str) -> Iterator[int]:
        at = self.folded.find(root)
        while at >= 0:
            if not self.folded[at - 1 : at].isalnum() or is_unspaced(root):
                yield at
            at = self.folded.find(root, at + 1)


def exact_pattern(text: str) -> re.Pattern[str]:
    """Any spacing will do, since the text may have been wrapped or indented."""
    return re.compile(r"\s+".join(map(re.escape, text.split())))


def find_exact(text: str, folded: str) -> Exact | None:
    """Where one folded text stands in another, preferably as whole words."""
    first = None
    for found in exact_pattern(text).finditer(folded):
        start, end = found.span()
        if not (_joins(folded, start) or _joins(folded, end)):
            return Exact(start, end, whole=True)
        first = first or Exact(start, end, whole=False)
    return first


def _joins(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1].replace("_", "a")
    return len(pair) == 2 and pair.isalnum() and not any(map(is_unspaced, pair))


def _opening(text: str, earliest: int, latest: int) -> int:
    """The start of a line in this range, or failing that of a word."""
    if earliest > 0:
        breaks = (text.find(mark, earliest - 1, latest) + 1 for mark in ("\n", ". ", " "))
        earliest = next(filter(None, breaks), earliest)
    return latest - len(text[earliest:latest].lstrip())
