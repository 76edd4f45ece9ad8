"""Cut a text to its two ends."""

from gptcompact.tokens import Count

_LEAST_STEP_CHARS = 2_000  # Counted at a time.
_MOST_CHARS_PER_TOKEN = 6
_SHRINK_PERCENT = 95  # What a further try keeps at the most.


def fits(text: str, budget: int, count: Count) -> bool:
    """Stops counting as soon as the answer is plain."""
    step, seen = max(budget * 2, _LEAST_STEP_CHARS), 0
    for at in range(0, len(text) - step, step):
        seen += count(text[at : at + step]) - 2  # A cut may split a token.
        if seen > budget:
            return False
    return count(text) <= budget


def clip(text: str, budget: int, count: Count, ref: str = "") -> str:
    """The start and the end of a text, whatever its lines."""
    if fits(text, budget, count):
        return text
    for mark in (f" [… recall {ref} for the rest] " if ref else " […] ", "…"):
        keep = min(len(text), budget * _MOST_CHARS_PER_TOKEN)
        while keep > 0:
            short = text[: keep - keep // 3] + mark + text[len(text) - keep // 3 :]
            if (size := count(short)) <= budget:
                return short
            keep = min(keep * budget // size, keep * _SHRINK_PERCENT // 100)
    return ""
