"""Automatic recall. Nobody asked for it, so it brings a passage only on strong evidence."""

import re
from itertools import islice

from gptcompact.search.candidates import Postings, best_first, rarity
from gptcompact.search.database import Scope
from gptcompact.search.english import EVERYDAY, STOP_WORDS
from gptcompact.search.matches import PassageMatch, find_exact
from gptcompact.search.query import MAX_CHARS, MAX_TERMS, Query, Term, literals
from gptcompact.search.ranking import SPEAKERS, Hit, Owner, replies, showable, top
from gptcompact.search.words import fold, is_unspaced, root, words

_POOL = 30
_MAX_ROWS = 300  # A word in more passages than this is common, however long the history.
_RARE_SHARE, _RARE_COUNT = 0.04, 6
_COVERAGE, _LONE_COVERAGE = 0.5, 0.65
_ENOUGH_WORDS = 4  # So many rare words together match clearly, whatever else is in the sentence.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？]")
_LEAST_SIZE = 100  # A shorter history is weighed as if it had so many passages.
_EVERYDAY_WEIGHT = 0.3


def related(scope: Scope, owner: Owner, prompt: str, limit: int) -> list[Hit]:
    text = _ends(prompt)
    sentences = [set(words(fold(part))) - STOP_WORDS for part in _SENTENCE_END.split(text)]
    terms = _terms(text)
    if all(_is_everyday(term.word) for term in terms):
        return []
    query = Query(text, tuple(words(fold(text))), terms, literals(text))
    postings = [Postings.of(scope, term, _MAX_ROWS) for term in terms]
    test = _Clearness(query, postings, sentences, scope.size)
    rows = best_first(scope, postings, _POOL)
    rare_rows = {row for term in test.rare for row in postings[term].rows}
    passages = showable(scope, owner, (row for row in rows if row in rare_rows))
    readings = (PassageMatch(passage, postings) for passage in islice(passages, _POOL))
    clear = {reading.passage for reading in readings if test.passes(reading)}
    clear.update(replies(scope, owner, list(clear)))
    return top([PassageMatch(passage, postings) for passage in clear], owner, query, limit)


class _Clearness:
    def __init__(
        self, query: Query, postings: list[Postings], sentences: list[set[str]], size: int
    ) -> None:
        self._literals = query.literals
        self._words = [found.term.word for found in postings]
        most = min(max(_RARE_COUNT, _RARE_SHARE * size), size / 2 + 1, _MAX_ROWS - 1)
        telling = {n for n, word in enumerate(self._words) if not _is_everyday(word)}
        self.rare = {n for n in telling if max(postings[n].count, len(postings[n].rows)) <= most}
        # A word that the history lacks would otherwise outweigh all that it has.
        self._weights = [
            rarity(found.count or _RARE_COUNT, max(size, _LEAST_SIZE))
            * (1 if n in telling else _EVERYDAY_WEIGHT)
            for n, found in enumerate(postings)
        ]
        self._sentences = [
            {n for n, word in enumerate(self._words) if word in sentence} for sentence in sentences
        ]

    def passes(self, reading: PassageMatch) -> bool:
        together = reading.densest()[1]
        rare = together & self.rare
        if not rare:
            return False
        if self._evidence(rare) >= _ENOUGH_WORDS or self._has_name(reading, rare):
            return True
        return any(self._covers(reading, together, s) for s in self._sentences if s & rare)

    def _has_name(self, reading: PassageMatch, rare: set[int]) -> bool:
        named = (text for text in self._literals if any(self._words[n] in text for n in rare))
        return any(
            found and found.whole for found in (find_exact(t, reading.folded) for t in named)
        )

    def _covers(self, reading: PassageMatch, together: set[int], sentence: set[int]) -> bool:
        matched = together & sentence
        if self._evidence(matched) >= 2:
            return self._weigh(matched) >= _COVERAGE * self._weigh(sentence)
        # One word will do if someone said that very word, and the prompt has little else to say.
        said = {n for n in matched if reading.share(n) == 1 and reading.passage.role in SPEAKERS}
        return self._weigh(said) >= _LONE_COVERAGE * sum(self._weights)

    def _weigh(self, terms: set[int]) -> float:
        return sum(self._weights[n] for n in terms)

    def _evidence(self, terms: set[int]) -> float:
        """Pairs of characters overlap, so each is worth half a word."""
        return sum(0.5 if is_unspaced(self._words[n]) else 1 for n in terms)


def _ends(prompt: str) -> str:
    """The request in a long prompt stands before or after what was pasted."""
    half = MAX_CHARS // 2
    text = prompt if len(prompt) <= MAX_CHARS else f"{prompt[:half]}\n{prompt[-half:]}"
    return text.strip().encode("utf-8", "replace").decode()


def _terms(text: str) -> tuple[Term, ...]:
    found = [word for word in words(fold(text)) if word not in STOP_WORDS]
    first = list(dict.fromkeys(found))[: MAX_TERMS // 2]
    last = [word for word in dict.fromkeys(reversed(found)) if word not in first]
    return tuple(map(Term.of, first + last[: MAX_TERMS // 2][::-1]))


def _is_everyday(word: str) -> bool:
    short = len(word) < 3 and not is_unspaced(word)
    forms = (*Term.of(word).forms, root(word), root(word) + "e", word.removesuffix("s"))
    return short or not EVERYDAY.isdisjoint(forms)
