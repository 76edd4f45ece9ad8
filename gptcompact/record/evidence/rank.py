"""Rank sources, lines and names by how likely they are to be needed again, per token.

A line's heat says where it stood and how long ago. Its relevance says whether it, and the lines
around it, hold words that the user and the assistant have been using.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from gptcompact.record import tuning
from gptcompact.record.evidence.lines import LONG_LINE
from gptcompact.record.evidence.quotable import Quotable, lay_out
from gptcompact.record.evidence.replay import Replay
from gptcompact.record.evidence.words import Vocabulary, attention, is_name, is_readable
from gptcompact.record.focus import Focus
from gptcompact.record.format import MARKS

HEAD, NAME = -1, -2  # In place of a line: the source's own entry, or a bare name.
NOWHERE = -1  # In place of a quotable.

_NO_DIGITS = str.maketrans("", "", "0123456789")
_CHARS_PER_TOKEN, _NAME_CHARS_PER_TOKEN = 4, 6
_HEAD_TOKENS, _LINE_TOKENS = 8, 3  # What each takes beside its text.
_REPEATED_WORD = 0.2
_SHORTEST_LINE = 3


class Pick(NamedTuple):
    """One thing that the record could show: a line, a source's entry or a bare name."""

    worth: float  # Per token.
    quotable: int
    line: int
    name: str = ""


class Ranking:
    """All that could be quoted or named, best first."""

    def __init__(self, replay: Replay, focus: Focus) -> None:
        self.quotables = [lay_out(source, replay.removed) for source in replay.sources()]
        self._focus = focus
        self._talk, self._typed = attention(replay.talk), attention(replay.typed)
        self._vocabulary = Vocabulary(
            chain.from_iterable(quotable.keys for quotable in self.quotables)
        )
        self._discussed = self._vocabulary.relevance(self._talk)
        self._used = self._vocabulary.relevance(self._typed)
        self._heat: dict[str, float] = defaultdict(float)  # Of a line, in all sources together.
        for quotable in self.quotables:
            for key, heat in dict(zip(quotable.keys, _own_heat(quotable), strict=True)).items():
                self._heat[key] += heat
        self.worths = [self._worths(quotable) for quotable in self.quotables]
        self.picks = sorted(chain(self._heads(), self._lines(), self._names(replay)), reverse=True)

    @property
    def supply(self) -> int:
        """Roughly how many tokens it would take to quote everything."""
        heads = sum(
            _tokens(quotable.source.head.title, _HEAD_TOKENS) for quotable in self.quotables
        )
        return int(heads + sum(_tokens(key, _LINE_TOKENS) for key, h in self._heat.items() if h))

    def _worths(self, quotable: Quotable) -> list[float]:
        own = [self._discussed[key] + tuning.TYPED * self._used[key] for key in quotable.keys]
        near, boost = (
            _smoothed(own, tuning.NEAR_LINES),
            self._focus.boost(quotable.source.head.title),
        )
        worths = []
        for n, (key, heat) in enumerate(zip(quotable.keys, _own_heat(quotable), strict=True)):
            if heat and len(key) >= tuning.SLIGHT_CHARS:  # Short lines recur by chance.
                heat += tuning.SHARED_HEAT * (self._heat[key] - heat)
            relevance = 1 + tuning.OWN_WORDS * own[n] + tuning.NEAR_WORDS * near[n]
            worths.append(boost * heat**tuning.HEAT_POWER * relevance * self._focus.boost(key))
        return worths

    def _heads(self) -> Iterator[Pick]:
        for at, quotable in enumerate(self.quotables):
            title = quotable.source.head.title
            if worth := quotable.source.worth * self._focus.boost(title):
                yield Pick(worth / _tokens(title, _HEAD_TOKENS), at, HEAD)

    def _lines(self) -> Iterator[Pick]:
        """A line of a file is quoted from there, and not from an output that repeats it."""
        in_files = {key for quotable in self.quotables if quotable.is_file for key in quotable.keys}
        for at, quotable in enumerate(self.quotables):
            for n, density in _densities(quotable, self.worths[at]):
                if (
                    quotable.is_file
                    or n < len(quotable.source.arguments)
                    or quotable.keys[n] not in in_files
                ):
                    yield Pick(density, at, n)
            for line, weight in quotable.source.verdict.items():
                if line in quotable.lines:
                    worth = tuning.VERDICT_WORTH * weight / _tokens(line, _HEAD_TOKENS)
                    yield Pick(worth, at, quotable.lines.index(line))

    def _names(self, replay: Replay) -> Iterator[Pick]:
        """Each belongs with the source in which it is worth most."""
        total: dict[str, float] = defaultdict(float)
        homes: dict[str, tuple[float, int]] = {}
        for at, quotable in enumerate(self.quotables):
            for word, worth in self._best_by_word(quotable, self.worths[at]).items():
                total[word] += worth
                homes[word] = max(homes.get(word, (0, NOWHERE)), (worth, at))
        for word, weight in chain(self._talk.items(), self._typed.items()):
            total[word] += tuning.SPOKEN_NAME * weight
        for word, weight in replay.names.items():
            total[word] += weight
        spoken = self._talk.keys() | self._typed.keys()
        names = (w for w in filter(is_name, total) if total[w] and (w in spoken or is_readable(w)))
        stems = {name: name.translate(_NO_DIGITS) for name in names}
        families = Counter(stems.values())  # Of row_1 to row_900, a list tells little.
        for name, stem in stems.items():
            digits = len(name) - len(stem)
            cost = (1 + len(name) / _NAME_CHARS_PER_TOKEN + digits / 2) * families[stem] ** 0.5
            worth = tuning.NAME_WORTH * total[name] ** tuning.NAME_POWER * self._focus.boost(name)
            yield Pick(worth / cost, homes.get(name, (0, NOWHERE))[1], NAME, name)

    def _best_by_word(self, quotable: Quotable, worths: list[float]) -> dict[str, float]:
        best = dict(quotable.source.names)
        for worth, key in sorted(zip(worths, quotable.keys, strict=True)):
            for word in self._vocabulary.words[key] if worth else ():
                best[word] = worth + best.get(word, 0) * _REPEATED_WORD
        return best


def _own_heat(quotable: Quotable) -> list[float]:
    heat = quotable.source.heat
    return [heat.get(line.strip(), 0) for line in quotable.lines]


def _densities(quotable: Quotable, worths: list[float]) -> Iterator[tuple[int, float]]:
    """The worth per token of each line that says something."""
    shortest = _SHORTEST_LINE if quotable.is_file else 1
    for n, key in enumerate(quotable.keys):
        if worths[n] and shortest <= len(key) <= LONG_LINE and key not in MARKS:
            plain = (
                len(key) < tuning.SLIGHT_CHARS and key.isascii() and not any(map(str.isdigit, key))
            )
            yield n, worths[n] / _tokens(key, _LINE_TOKENS) * (tuning.SLIGHT if plain else 1)


def _tokens(text: str, overhead: float) -> float:
    return overhead + len(text) / _CHARS_PER_TOKEN


def _smoothed(values: list[float], reach: int) -> list[float]:
    sums = list(accumulate([0.0] * (reach + 1) + values + [0.0] * reach))
    width = 2 * reach + 1
    return [(high - low) / width for low, high in zip(sums, sums[width:], strict=False)]
