"""Fit a large output into a budget by what matters in it, at a cost that its size barely moves."""

from gptcompact.shortening.candidates import DULL_WORTH, Candidate, candidates, cut_line
from gptcompact.shortening.clip import clip, fits
from gptcompact.shortening.marks import recall_offsets, with_marks
from gptcompact.tokens import Count

_DULL_SHARE = 0.2  # Of the budget, for lines that repeat.
_CHARS_PER_TOKEN = 3
_LEAST_WIDTH, _LEAST_LINES = 160, 12  # Long lines are cut so that this many fit.
_LEAST_FOR_LINE = 40  # Tokens.
_MOST_TRIES = 50  # At making the chosen lines fit.
_MISSES = 20  # So many lines that did not fit end the search for one that does.


def shorten(text: str, budget: int, count: Count, ref: str = "") -> str:
    """Keep the start, the end, errors and whatever stands out; name the omitted lines by number."""
    if fits(text, budget, count):
        return text
    width = max(_LEAST_WIDTH, budget * _CHARS_PER_TOKEN // min(text.count("\n") + 1, _LEAST_LINES))
    lines, last = candidates(text, max(budget, 1), width)
    room, offset_of = budget, recall_offsets(text if ref else "")
    while room > 0 and (chosen := _choose(lines, room, count, width)):
        short = with_marks(chosen, last, ref, offset_of)
        if (excess := count(short) - budget) <= 0:
            return short
        room -= max(excess, budget // _MOST_TRIES)
    return clip(text, budget, count, ref)


def _choose(lines: list[Candidate], room: int, count: Count, width: int) -> dict[int, str]:
    chosen: dict[int, str] = {}
    mark = count("[… lines 1000-2000 omitted]\n")
    left, misses = room - mark, 0
    for line in lines:
        if line.worth < DULL_WORTH:
            left = min(left, int(room * _DULL_SHARE))
        if line.number in chosen:
            continue
        text = cut_line(
            line.text, 0, len(line.text), min(width, max(room, _LEAST_FOR_LINE) * _CHARS_PER_TOKEN)
        )
        gaps = (line.number > 1) - (line.number - 1 in chosen) - (line.number + 1 in chosen)
        cost = count(text + "\n") + (mark * gaps if chosen else 0)
        if cost <= left:
            chosen[line.number], left = text, left - cost
        elif (misses := misses + 1) > _MISSES or not chosen:
            break
    return chosen
