"""Fit the notes into their room. What is not shown stays in the data, and can come back."""

from collections.abc import Sequence
from dataclasses import replace

from gptcompact.entries import Chapter, Rule
from gptcompact.record import tuning
from gptcompact.record.format import chapter_text, rule_text
from gptcompact.tokens import Count

_SHRINK = 0.9


def fit_rules(rules: Sequence[Rule], room: int, count: Count) -> tuple[tuple[Rule, ...], int]:
    """A rule is shown whole or not at all; an approved text may be only named. With the cost."""
    shown = [replace(rule, shown=0) for rule in rules]
    left = room
    shortest_first = sorted(range(len(rules)), key=lambda at: (len(rules[at].text), -at))
    stubs = [
        (at, tuning.OPENING_CHARS) for at in reversed(range(len(rules))) if _is_long(rules[at])
    ]
    wholes = [(at, None) for at in sorted(shortest_first, key=lambda at: rules[at].approved)]
    for at, chars in [*stubs, *wholes]:
        wider = replace(rules[at], shown=chars)
        if (cost := count(rule_text(wider)) - count(rule_text(shown[at]))) <= left:
            shown[at], left = wider, left - cost
    return tuple(shown), room - left


def fit_chapters(
    chapters: Sequence[Chapter], room: int, count: Count
) -> tuple[tuple[Chapter, ...], int]:
    """The oldest are cut first, down to their openings, and then left out. With the cost."""
    shown = list(chapters)
    excess = sum(count(chapter_text(chapter)) for chapter in shown) - room
    for least in (tuning.OPENING_CHARS, 0):
        for at, chapter in enumerate(shown):
            if excess > 0:
                size = count(chapter_text(chapter))
                shown[at] = _cut(chapter, size - excess, least, count)
                excess += count(chapter_text(shown[at])) - size
    return tuple(shown), room + excess


def _is_long(rule: Rule) -> bool:
    return rule.approved and len(rule.text) > 2 * tuning.OPENING_CHARS


def _cut(chapter: Chapter, room: int, least: int, count: Count) -> Chapter:
    chars = len(chapter.text) if chapter.shown is None else chapter.shown
    if not least:
        return replace(chapter, shown=0)
    while chars > least and (size := count(chapter_text(chapter))) > room:
        chars = max(int(chars * min(room / size, _SHRINK)), least)
        chapter = replace(chapter, shown=chars)
    return chapter
