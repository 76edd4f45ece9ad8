"""Order passages for a query: exact text first, then by how well the words fit."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, pairwise

from gptcompact.search.candidates import best_first, gather
from gptcompact.search.database import Passage, Scope
from gptcompact.search.english import TIMES
from gptcompact.search.matches import PassageMatch, exact_pattern, find_exact
from gptcompact.search.pages import count_lines
from gptcompact.search.query import Query
from gptcompact.search.words import fold

# The conversation that a passage is from, or None if it may not be shown.
Owner = Callable[[Passage], str | None]

SPEAKERS = ("user", "assistant")
_POOL = 80  # Passages that get a close reading.
_ROLE_WEIGHTS = {"user": 1.0, "assistant": 1.0, "chapter": 1.0, "material": 0.85, "tool": 0.8}
_USUAL_CHARS = 400
_PROXIMITY = 0.2
_PAIR = 0.25
_CUE = 1.2
_REPEAT = 0.6  # For another passage of one message, or the same text elsewhere.
_ALIKE = 0.4  # The share of their words that two drafts of one text have in common.
_MOST_COMPARED = 40
_PAIR_CHARS = 8
_MOST_QUOTED_LINES = 12
_SATURATION, _LENGTH_WEIGHT = 0.6, 0.3  # BM25's k1 and b.
_LABEL_CHARS = 30
_WORD_CHARS = 20  # An excerpt goes on this far after the start of its last word.


@dataclass(frozen=True, slots=True)
class Hit:
    """An excerpt that a search found, and where it is from."""

    conversation: str
    id: str
    role: str
    line: int
    text: str
    score: float  # 1 or more for exact text; the fraction tells how well the words fit.

    @property
    def quoted(self) -> str:
        """Indented, so that it cannot pass for a heading. Many short lines are run together."""
        lines = self.text.strip().split("\n")
        return "  " + ("\n  " if len(lines) <= _MOST_QUOTED_LINES else " ⏎ ").join(lines)


def best_hits(scope: Scope, owner: Owner, query: Query, limit: int) -> list[Hit]:
    pool = max(_POOL, 2 * limit)
    postings = gather(scope, query.terms)
    found = list(islice(showable(scope, owner, best_first(scope, postings, pool)), pool))
    if len(query.terms) > 1:
        found += replies(scope, owner, found[:limit])
    for text in dict.fromkeys([query.phrase, *query.literals]):
        found += islice(_holding(scope, owner, text), pool // 2)
    return top([PassageMatch(passage, postings) for passage in set(found)], owner, query, limit)


def showable(scope: Scope, owner: Owner, rows: Iterable[int]) -> Iterator[Passage]:
    return (passage for passage in scope.passages(rows) if owner(passage) is not None)


def replies(scope: Scope, owner: Owner, passages: list[Passage]) -> list[Passage]:
    """The answer to a question seldom repeats its words."""
    asking = (p for p in passages if p.role in SPEAKERS and p.text.rstrip().endswith("?"))
    return [p for p in showable(scope, owner, (p.row + 1 for p in asking)) if p.role in SPEAKERS]


def top(readings: list[PassageMatch], owner: Owner, query: Query, limit: int) -> list[Hit]:
    """The best hits, with variety. Of equals, the newer comes first."""
    scored = ((_judge(reading, query), reading) for reading in readings)
    ranked = sorted(scored, key=lambda pair: (pair[0], pair[1].passage.row), reverse=True)
    ranked[: 2 * limit] = _newer_drafts_first(ranked[: 2 * limit], owner)
    seen: Counter[object] = Counter()
    varied = []
    for score, reading in ranked:
        keys = [(owner(reading.passage), reading.passage.id), reading.folded]
        varied.append((score // 1 + score % 1 * _REPEAT ** max(seen[k] for k in keys), reading))
        seen.update(keys)
    varied.sort(key=lambda pair: -pair[0])
    hits = (_hit(owner(reading.passage) or "", reading, query, score) for score, reading in varied)
    return list(islice(_distinct(hits), limit))


def _newer_drafts_first(
    ranked: list[tuple[float, PassageMatch]], owner: Owner
) -> list[tuple[float, PassageMatch]]:
    """Of two passages that are much alike and match alike, the newer gets the better place."""
    scores, readings = [score for score, _ in ranked], [reading for _, reading in ranked]
    words = {reading: set(re.findall(r"\w+", reading.folded)) for reading in readings}
    for at, later in combinations(range(min(len(readings), _MOST_COMPARED)), 2):
        old, new = readings[at], readings[later]
        if (
            new.passage.row > old.passage.row
            and new.passage.id != old.passage.id
            and (owner(new.passage), new.passage.role) == (owner(old.passage), old.passage.role)
            and scores[at] // 1 == scores[later] // 1
            and all(
                in_new or not in_old for in_new, in_old in zip(new.places, old.places, strict=True)
            )
            and len(words[old] & words[new]) >= _ALIKE * len(words[old] | words[new])
        ):
            readings[at], readings[later] = new, old
    return list(zip(scores, readings, strict=True))


def _judge(reading: PassageMatch, query: Query) -> float:
    fit = _fit(reading, query) * _prior(reading, query)
    ideal = sum(found.weight for found in reading.postings)
    return _exactness(reading, query) + fit / (fit + ideal + 1)


def _holding(scope: Scope, owner: Owner, text: str) -> Iterator[Passage]:
    pattern = exact_pattern(text)
    for passage in scope.passages(scope.perhaps_holding(text)):
        if pattern.search(fold(passage.text)) and owner(passage) is not None:
            yield passage


def _exactness(reading: PassageMatch, query: Query) -> int:
    """Higher for the whole query than for a name in it, and for whole words than for parts."""
    level = 0
    for text in query.literals:
        if found := find_exact(text, reading.folded):
            level += 1 + found.whole
    found = find_exact(query.phrase, reading.folded)
    if found and (found.whole or not _is_accident(reading, query)):
        same_case = found.whole and query.text in reading.passage.text
        level += 1 + found.whole + (same_case and bool(query.literals))  # Case matters in code.
    return level


def _is_accident(reading: PassageMatch, query: Query) -> bool:
    """Such as "cat" in "location", where the history has cats."""
    is_word = query.words == (query.phrase,) and reading.postings[0].count > 0
    return is_word and not reading.share(0)


def _fit(reading: PassageMatch, query: Query) -> float:
    """BM25 with credit from the neighbours, and more for words that stand together."""
    length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * max(1, len(reading.folded) / _USUAL_CHARS)
    fit = 0.0
    for term, found in enumerate(reading.postings):
        times = len(reading.places[term]) or 1
        own = reading.share(term) * times * (1 + _SATURATION) / (times + _SATURATION * length)
        fit += found.credit(reading.passage.row, own)
    together = reading.densest()[1]
    if len(together) > 1:
        fit += _PROXIMITY * reading.weight(together)
    return fit + _PAIR * sum(map(reading.weight, _adjacent(reading)))


def _adjacent(reading: PassageMatch) -> Iterator[set[int]]:
    """The terms that follow one another as they do in the query."""
    for (term, places), (after, later) in pairwise(enumerate(reading.places)):
        reach = len(reading.postings[term].term.word) + _PAIR_CHARS
        if any(0 < second - first <= reach for first in places for second in later):
            yield {term, after}


def _prior(reading: PassageMatch, query: Query) -> float:
    """How likely a passage like this is to hold an answer, whatever its words."""
    role, text = reading.passage.role, reading.folded
    cues = (_is_by_subject(role, text, query), _has_answer_type(text, query))
    only_asks = text.rstrip().endswith("?") and not re.search(r"[.!\n]\s", text)
    return _ROLE_WEIGHTS[role] * _CUE ** (sum(cues) - only_asks)


def _is_by_subject(role: str, text: str, query: Query) -> bool:
    """People tell of themselves. In a pasted chat or minutes, a name heads what was said."""
    label = text[:_LABEL_CHARS].partition(":")[0]
    pronouns = {"user": ("i", "my"), "assistant": ("you", "your")}.get(role, ())
    return any(word in query.words for word in (label, *pronouns))


def _has_answer_type(text: str, query: Query) -> bool:
    opening = query.words[:2]
    if opening[:1] == ("when",) or opening == ("how", "long"):
        return not TIMES.isdisjoint(re.findall("[a-z]+", text))
    wants_number = opening in (("how", "many"), ("how", "much"), ("how", "old"))
    return wants_number and bool(re.search(r"\d", text))


def _hit(name: str, reading: PassageMatch, query: Query, score: float) -> Hit:
    found = (find_exact(text, reading.folded) for text in (query.phrase, *query.literals))
    if exact := next(filter(None, found), None):
        line, text = reading.excerpt(exact.start, exact.end)
    else:
        start, terms = reading.densest()
        ends = (min(at for at in reading.places[term] if at >= start) for term in terms)
        line, text = reading.excerpt(start, max(ends, default=start) + _WORD_CHARS)
    role = reading.passage.role.replace("material", "user")
    return Hit(name, reading.passage.id, role, line, text, round(score, 4))


def _distinct(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Passages overlap, so two of them may show one match."""
    shown: dict[tuple[str, str], list[range]] = {}
    for hit in hits:
        lines = range(hit.line, hit.line + count_lines(hit.text))
        others = shown.setdefault((hit.conversation, hit.id), [])
        if not any(lines.start < other.stop and other.start < lines.stop for other in others):
            others.append(lines)
            yield hit
