"""What the user asked a compaction to favour."""

import re

from gptcompact.record import tuning
from gptcompact.record.dialogue.cues import UNSPACED

_FILLER = frozenset({"the", "and", "for", "with", "about", "keep", "focus", "that", "all", "our"})
_MOST_TERMS, _STEM_CHARS = 40, 6


class Focus:
    """The words of `/compact FOCUS`, which raise the worth of any text that holds them."""

    def __init__(self, text: str) -> None:
        spaced = re.findall(rf"[^\W{UNSPACED}]{{3,}}", text.lower())
        terms = {word[:_STEM_CHARS] if word.isalpha() else word for word in spaced} - _FILLER
        terms.update(re.findall(rf"(?=([{UNSPACED}]{{2}}))", text))
        self._terms = sorted(terms)[:_MOST_TERMS]

    def boost(self, text: str) -> float:
        if not self._terms:
            return 1
        return 1 + tuning.FOCUS * min(2, sum(map(text.lower().__contains__, self._terms)))
