"""The first, cheap pass: which passages hold the query's words or stand next to them."""

import math
from collections import defaultdict
from dataclasses import dataclass

from gptcompact.search.database import Scope, as_phrase
from gptcompact.search.query import Term

_RELATIVE = 0.6  # What a word counts that only starts like the query's.
# What a word counts for the passages around it. An answer follows its question.
_NEIGHBOURS = ((1, 0.5), (-1, 0.35), (2, 0.3), (-2, 0.25), (3, 0.15), (-3, 0.15))
_TOPIC = 0.1  # Each passage nearby that has the word adds a little, beside the best of them.
_MAX_ROWS = 8_000  # Read for one query, over all of its terms.
_FEWEST_SHARES = 4  # So one term reads no more than this part of those rows.
_AFTER_MATCH, _BEFORE_MATCH = 0.4, 0.3  # The neighbours' share in the rough score.


@dataclass(frozen=True)
class Postings:
    """Where one term occurs."""

    term: Term
    rows: dict[int, float]  # How well each passage matches.
    count: int  # Above the number of rows when the term is too common to list them all.
    weight: float

    @classmethod
    def of(cls, scope: Scope, term: Term, limit: int) -> "Postings":
        rows = dict.fromkeys(scope.rows(expression(term), limit), 1.0)
        count = len(rows) if len(rows) < limit else scope.count(expression(term))
        weight = rarity(count, scope.size)
        if count < limit and term.prefix:
            related = scope.rows(as_phrase(term.prefix) + "*", limit)
            share = _RELATIVE * rarity(max(count, len(related)), scope.size) / weight
            rows = dict.fromkeys(related, share) | rows
        return cls(term, rows, count, weight)

    def credit(self, row: int, own: float) -> float:
        """The term's worth to a passage that matches it as well as `own`."""
        near = [share * self.rows.get(row - step, 0.0) for step, share in _NEIGHBOURS]
        return self.weight * (max(own, *near) + _TOPIC * sum(near))


def gather(scope: Scope, terms: tuple[Term, ...]) -> list[Postings]:
    return [
        Postings.of(scope, term, _MAX_ROWS // max(_FEWEST_SHARES, len(terms))) for term in terms
    ]


def expression(term: Term) -> str:
    return "(" + " OR ".join(map(as_phrase, term.forms)) + ")"


def rarity(count: int, size: int) -> float:
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))


def best_first(scope: Scope, postings: list[Postings], wanted: int) -> list[int]:
    """The rows that hold any of the words, by a rough score."""
    scores: dict[int, float] = defaultdict(float)
    for found in postings:
        for row, share in found.rows.items():
            scores[row] += found.weight * share
    present = [found for found in postings if found.count]
    if any(found.count > len(found.rows) for found in present):
        # The lists of common words are cut short, but a passage with all of them must not be lost.
        every = " AND ".join(expression(found.term) for found in present)
        scores |= dict.fromkeys(scope.rows(every, wanted), sum(found.weight for found in present))
    own = scores.get
    rough = (
        (s + _AFTER_MATCH * own(row - 1, 0) + _BEFORE_MATCH * own(row + 1, 0), row)
        for row, s in scores.items()
    )
    return [row for _, row in sorted(rough, reverse=True)]
