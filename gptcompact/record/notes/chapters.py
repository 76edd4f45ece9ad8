"""Add a chapter to the earlier ones, and merge old ones when together they outgrow their room."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from gptcompact.entries import Chapter
from gptcompact.record import tuning
from gptcompact.record.format import chapter_text
from gptcompact.record.notes.parse import Notes
from gptcompact.shortening.clip import clip
from gptcompact.tokens import Count


def chapter_room(usual_room: int) -> int:
    """The length to ask for, where a record usually has this many tokens."""
    share = usual_room * tuning.CHAPTERS_SHARE
    room = max(share / tuning.CHAPTER_COUNT, min(tuning.SMALLEST_CHAPTER, share / 2))
    return int(min(room, tuning.LARGEST_CHAPTER))


def chapters_size(chapters: Sequence[Chapter], count: Count) -> int:
    return sum(count(chapter_text(replace(chapter, shown=None))) for chapter in chapters)


def room_for_more(chapters: Sequence[Chapter], usual_room: int, count: Count) -> int:
    """While chapters are few, their spare room holds more of the newest stretch, until the next."""
    room = chapter_room(usual_room)
    return (
        room // 2
        if chapters_size(chapters, count) + 2 * room <= usual_room * tuning.CHAPTERS_SHARE
        else 0
    )


def due_for_merge(
    chapters: Sequence[Chapter], usual_room: int, count: Count
) -> tuple[int, int] | None:
    """The two that must become one to make room for the next."""
    is_full = (
        chapters_size(chapters, count) + chapter_room(usual_room)
        > usual_room * tuning.CHAPTERS_SHARE
    )
    return _least_merged(chapters) if is_full else None


def with_chapter(
    earlier: Sequence[Chapter], new: Chapter, notes: Notes, usual_room: int, count: Count
) -> list[Chapter]:
    """`new` has the stretch and the id of the record. Code merges where the model did not."""
    chapters = list(earlier)
    longest = int(chapter_room(usual_room) * tuning.LONGEST_CHAPTER)
    if notes.merged and (pair := due_for_merge(chapters, usual_room, count)):
        _merge(chapters, pair, clip(notes.merged, longest, count), new.id)
    text = notes.chapter or notes.standing
    new = replace(new, text=text if notes.given else clip(text, longest, count))
    # A long handover yields at the next compaction, and must not crush the others meanwhile.
    room = usual_room * tuning.CHAPTERS_SHARE * tuning.OVERRUN - min(
        chapters_size([new], count), longest
    )
    while chapters_size(chapters, count) > room and (pair := _least_merged(chapters)):
        halves = (clip(chapters[at].text, chapter_room(usual_room) // 2, count) for at in pair)
        _merge(chapters, pair, "\n".join(halves), new.id)
    return with_gap(chapters, new) if not new.text else [*chapters, new]


def with_gap(chapters: Sequence[Chapter], gap: Chapter) -> list[Chapter]:
    """Mark a stretch that no model covered."""
    if chapters and not chapters[-1].text:
        return [*chapters[:-1], replace(chapters[-1], last=gap.last)]
    return [*chapters, replace(gap, id="")]


def _least_merged(chapters: Sequence[Chapter]) -> tuple[int, int] | None:
    """The oldest neighbours among those that were rewritten least.

    So detail thins with age, and the number of rewrites grows about as the logarithm of time.
    """
    written = [at for at, chapter in enumerate(chapters) if chapter.text]
    pairs = pairwise(written)
    return min(pairs, key=lambda pair: max(chapters[at].merges for at in pair), default=None)


def _merge(chapters: list[Chapter], pair: tuple[int, int], text: str, record_id: str) -> None:
    older, newer = (chapters[at] for at in pair)
    # One that was merged a moment ago is in no record, so its own parts stand for it.
    sources = ((c.parts if c.id == record_id else (c.id,)) for c in (older, newer))
    parts = tuple(dict.fromkeys(part for source in sources for part in source if part))
    merges = max(older.merges, newer.merges) + 1
    merged = Chapter(text, older.first, newer.last, record_id, parts, merges)
    chapters[pair[0] : pair[1] + 1] = [merged]
