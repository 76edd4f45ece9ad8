"""Join the model's new notes to what the earlier record holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

from gptcompact.entries import Chapter, Rule, Said
from gptcompact.messages import Message, ends_turn, position
from gptcompact.record import tuning
from gptcompact.record.context import SortedContext
from gptcompact.record.dialogue.answers import findings, mark_approved
from gptcompact.record.notes.chapters import chapter_room, room_for_more, with_chapter, with_gap
from gptcompact.record.notes.check import apply_claims, struck, unread_not_shown, without_rules
from gptcompact.record.notes.parse import Notes
from gptcompact.record.plan import Plan
from gptcompact.shortening.clip import clip
from gptcompact.tokens import Count
from gptcompact.transcripts.arguments import loads
from gptcompact.transcripts.relayed import folded


@dataclass(frozen=True, slots=True)
class Past:
    """All that a record could say in words, before it is fitted into its room."""

    rules: tuple[Rule, ...]
    chapters: tuple[Chapter, ...]
    standing: str
    standing_at: str
    carried: tuple[Said, ...]  # The dialogue of the earlier record,
    said: tuple[tuple[int, Said], ...]  # and since then, each with the number of its step.
    unread: tuple[Said, ...]  # Prompts that no notes have covered.


def replayable(steps: Sequence[list[Message]]) -> list[list[Message]]:
    """Steps with calls that were written as text as calls, and `complete` as an answer."""
    return list(starmap(_as_answer, pairwise([*folded(steps), []])))


def gather_past(context: SortedContext, plan: Plan, count: Count) -> Past:
    earlier, notes = without_rules(context.earlier, plan.dropped), plan.notes or Notes()
    usual_room, messages = plan.usual_room or plan.budget, context.messages
    steps = replayable([*context.steps, *([message] for message in context.pending)])
    new = list(_said(steps))

    # Words of the user's that left the context unread may still be rules, or revoke one.
    unread = unread_not_shown(earlier)
    older = [
        *unread,
        *earlier.dialogue,
        *(Said("system", m.content, m.id) for m in context.instructions),
    ]
    dialogue = struck([*older, *(said for _, said in new)], plan.dropped)
    rules, dialogue = apply_claims(notes.claims, earlier.rules, dialogue)
    dialogue = tuple(mark_approved(dialogue))
    said = tuple((step, _told(s)) for (step, _), s in zip(new, dialogue[len(older) :], strict=True))

    covered = messages[: max(len(messages) - plan.uncovered, 0)] if plan.notes else []
    chapters = [replace(chapter, shown=None) for chapter in earlier.chapters]
    standing, standing_at = earlier.standing, earlier.standing_at
    if notes.summary:
        stretch = _empty_chapter(covered, chapters, plan.id)
        chapters = with_chapter(chapters, stretch, notes, usual_room, count)
        more = room_for_more(earlier.chapters, usual_room, count)
        longest = int(
            (chapter_room(usual_room) * tuning.STANDING_SHARE + more) * tuning.LONGEST_CHAPTER
        )
        standing = notes.standing if notes.given else clip(notes.standing, longest, count)
        standing, standing_at = standing if notes.chapter else "", stretch.last
    return Past(
        rules=rules,
        chapters=tuple(chapters),
        standing=standing,
        standing_at=standing_at,
        carried=dialogue[len(unread) : len(older)],
        said=said,
        unread=() if notes.judged or notes.claims else earlier.unread,
    )


def with_uncovered(past: Past, uncovered: Sequence[Message]) -> Past:
    """Mark the messages that leave the context with no chapter on them."""
    if not uncovered:
        return past
    chapters = with_gap(past.chapters, _empty_chapter(uncovered, past.chapters, ""))
    return replace(past, chapters=tuple(chapters))


def with_unread(past: Past, unjudged: Sequence[Message], room: int, count: Count) -> Past:
    """Keep prompts that no model has looked through for rules, for the next notes.

    The shortest come first, as a rule or its revocation is short, and then the newest.
    """
    prompts = [Said("user", m.content, m.id) for m in unjudged if m.is_prompt and m.id]
    waiting = [said for said in (*past.unread, *prompts) if len(said.text) <= tuning.WHOLE_CHARS]
    newest_first, kept = waiting[::-1], set()
    for said in sorted(newest_first, key=lambda said: len(said.text)):
        if (room := room - count(said.text) - 1) < 0:
            break
        kept.add(said)
    return replace(past, unread=tuple(said for said in waiting if said in kept))


def _empty_chapter(
    messages: Sequence[Message], chapters: Sequence[Chapter], record_id: str
) -> Chapter:
    """One with no text, on those of the messages that no chapter has yet."""
    done = position(chapters[-1].last if chapters else "")
    ids = [message.id for message in messages]
    ids = [each for each in ids if position(each) > done] or ids[-1:] or [""]
    return Chapter("", ids[0], ids[-1], record_id)


def _said(steps: Sequence[list[Message]]) -> Iterator[tuple[int, Said]]:
    for number, (message, *results) in enumerate(steps):
        if message.is_prompt:
            text = message.content + " [an image]" * len(message.images)
            yield number, Said("user", text, message.id)
        elif message.role == "assistant" and message.content.strip():
            yield (
                number,
                Said("assistant", message.content, message.id, working=bool(message.calls)),
            )
        for result in results:
            if result.facts and result.facts.reason:  # The user's answer to a question.
                yield number, Said("user", result.facts.reason, result.id)


def _told(said: Said) -> Said:
    return replace(said, text=findings(said.text)) if said.working else said


def _as_answer(step: list[Message], following: list[Message]) -> list[Message]:
    """What a lone call of `complete` says is the answer of its turn, unless it was sent back."""
    reply = step[0]
    if len(reply.calls) != 1 or not ends_turn(step, following):
        return step
    said = loads(reply.calls[0].arguments)
    texts = [v for v in said.values() if isinstance(v, str)] if isinstance(said, dict) else []
    return [replace(reply, content="\n".join(filter(None, [reply.content, *texts])), calls=())]
