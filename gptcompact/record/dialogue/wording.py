"""A sentence as words, to be compared with cues and with other sentences."""

import re
from itertools import pairwise

from gptcompact.record.dialogue.cues import UNSPACED, Cues, is_common

_MARKS = r"!-&(-@\[-`{-¿\u2000-\u206f\u3000-\u303f，！？："
_WORD = re.compile(rf"[{UNSPACED}]|[^\s\d{_MARKS}{UNSPACED}]+")
_NUMBER = re.compile(r"\d|[二三四五六七八九十][十百千万]")
_NAME = re.compile(r"[^\s.:!?] [A-ZÀ-ÞΑ-ΩА-Я][^\W\d]|\w[_/@.]\w\w|[`\"«「“]|[ァ-ヺ]{2}")
_QUESTION = re.compile(r"(?:[?？؟]|[吗呢か]。?)\W{0,3}$")
_STEM_CHARS, _SHORTEST_STEM = 6, 4
_OPENING_CHARS = 3  # For each word, in a script without spaces.


class Wording:
    """A sentence as words, in lower case and without numbers.

    In a script without spaces, a character is a word.
    """

    __slots__ = ("_terms", "phrases", "specifics", "text", "words")

    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[str] = _WORD.findall(text.lower().replace("’", "'"))
        self.phrases = list(map(" ".join, pairwise(["", *self.words])))
        self._terms = {*self.words, *self.phrases}
        self.specifics = bool(_NUMBER.search(text)) + bool(_NAME.search(text))  # From 0 to 2.

    @property
    def is_question(self) -> bool:
        return bool(_QUESTION.search(self.text.rstrip()))

    def has(self, cues: Cues) -> bool:
        return cues.found(self.text, self._terms)

    def opens_with(self, cues: Cues) -> bool:
        first = {*self.words[:1], *self.phrases[:2]}
        return cues.found(self.text[:_OPENING_CHARS], first)

    def topic(self) -> set[str]:
        """The stems of its longer words, and pairs of characters where words have no spaces."""
        words = (word for word in self.words if len(word) >= _SHORTEST_STEM and not is_common(word))
        pairs = (pair for pair in self.phrases if len(pair) == len("a b") and not pair.isascii())
        return {*(word[:_STEM_CHARS] for word in words), *pairs}
