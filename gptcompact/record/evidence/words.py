"""Which words the conversation has been about, and so which lines bear on it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from gptcompact.record import tuning

# A word keeps a short ending such as ".py", unless that is a method being called.
_WORD = re.compile(r"\w[\w-]{2,}+(?:\.[a-z]{1,5}+(?![\w(]))?", re.ASCII)
_UNGUESSABLE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^_][_.][^_]|[A-Za-z]-?\d|\d[A-Za-z]|\d{5}")
_READABLE = re.compile(r"[A-Za-z][aeiou][a-z]|[aeiou][a-z]{2}|[A-Z]{3}[._]|_[A-Z]{3}|\.[a-z]{2}")
_COMMIT = re.compile(r"[\da-f]{7}|[\da-f]{9,40}")  # Six or eight digits are a colour.
_HEXADECIMAL = re.compile(r"[\dA-Fa-f-]+")
_NAME_CHARS = range(6, 81)
_WORDY = 100  # A text with more words spreads its weight thinner.
_MOST_WEIGHT = 2


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def is_name(word: str) -> bool:
    """Whether it could not be guessed again: snake_case, camelCase, file.ext, an id with digits."""
    return len(word) in _NAME_CHARS and bool(_UNGUESSABLE.search(word))


def is_readable(name: str) -> bool:
    """Whether it says something without its line, as a colour or the data of a path does not."""
    pattern = _COMMIT.fullmatch if _HEXADECIMAL.fullmatch(name) else _READABLE.search
    return bool(pattern(name))


def attention(texts: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The weight of each word in these weighted texts."""
    total: dict[str, float] = {}
    for text, weight in texts:
        found = words_in(text)
        share = weight / (1 + len(found) / _WORDY) ** 0.5
        for word in found:
            total[word] = total.get(word, 0) + share
    return total


class Vocabulary:
    """The words of every line that could be quoted."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.words = {line: words_in(line) for line in dict.fromkeys(lines)}
        self._spread = Counter(chain.from_iterable(self.words.values()))

    def relevance(self, weights: Mapping[str, float]) -> dict[str, float]:
        """By line, from 0 to 1: how much attention its words had, rare ones above common ones."""
        pull = dict.fromkeys(self._spread, 0.0)
        for word in weights.keys() & pull.keys():
            kind = 1 if is_name(word) else tuning.PLAIN_WORD
            pull[word] = (
                min(weights[word], _MOST_WEIGHT) * kind / self._spread[word] ** tuning.RARITY
            )
        # Rounded, so that the order in which a set is summed cannot change a ranking.
        return {n: min(1, round(sum(map(pull.__getitem__, ws)), 6)) for n, ws in self.words.items()}
