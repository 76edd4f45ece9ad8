"""The task at hand: the prompts since the last finished turn, and the material that came along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from gptcompact.entries import Excerpt, Record, Said
from gptcompact.messages import Message, ends_turn
from gptcompact.record.context import SortedContext, sort_context
from gptcompact.record.evidence.lines import plain_lines
from gptcompact.record.format import excerpt_text, said_text
from gptcompact.shortening.outputs import shorten
from gptcompact.tokens import Count

_SLACK = 1.05  # A prompt is kept piece by piece, and their counts add up to a little more.
_NEARLY, _FOR_A_LOG = 1.5, 0.25  # Material far over its room is more likely a log than a task.
_SHRINK = 0.9


@dataclass(frozen=True, slots=True)
class Task:
    """The prompts that are still being worked on, and their attachments."""

    prompts: Sequence[Said] = ()  # Oldest first: after Ctrl-C, "go on" is only a part of the task.
    material: Sequence[Excerpt] = ()


def task_size(messages: Sequence[Message], most: int, count: Count) -> int:
    """The tokens to set aside for it, out of `most`."""
    task = task_of(sort_context(messages))
    asked = int(_SLACK * sum(count(said_text(prompt)) for prompt in task.prompts))
    oversize, left = _oversize(task.material, max(most - asked, 0), count)
    excess = material_size(oversize, count)
    return most - left + min(left, excess if excess < _NEARLY * left else int(most * _FOR_A_LOG))


def task_of(context: SortedContext) -> Task:
    """What is pending is no part of it, since that stays in the context."""
    steps = context.steps
    pairs = enumerate(pairwise([*steps, context.pending]))
    ends = [at for at, (step, after) in pairs if ends_turn(step, after) and not step[0].failed]
    carried = Task() if ends else _carried(context.earlier)
    prompts, material = list(carried.prompts), list(carried.material)
    is_opening = False
    for message, *_ in steps[ends[-1] + 1 if ends else 0 :]:
        is_opening = message.is_prompt or (is_opening and message.role == "user")
        if message.is_prompt:
            prompts = [*_followed(prompts, message), Said("user", message.content, message.id)]
        elif is_opening and message.id and not message.images:
            lines = tuple(plain_lines(message.content))
            material.append(Excerpt("attached", id=message.id, for_task=True, lines=lines))
    for message in context.pending:
        prompts = _followed(prompts, message) if message.is_prompt else prompts
    return Task(prompts, material)


def _followed(prompts: list[Said], later: Message) -> list[Said]:
    """The prompts, with the last one marked for how the later one came."""
    marked = (
        replace(p, interrupted=later.opens_turn, steered=later.mid_turn) for p in prompts[-1:]
    )
    return [*prompts[:-1], *marked]


def _carried(record: Record) -> Task:
    asks = [said for said in record.dialogue if said.role == "user"]
    last = asks[-1] if asks and record.unfinished else None
    prompts = [said for said in asks if said.interrupted or said.steered or said is last]
    return Task(prompts, [excerpt for excerpt in record.excerpts if excerpt.for_task])


def fit_material(material: Sequence[Excerpt], room: int, count: Count) -> list[Excerpt]:
    oversize, left = _oversize(material, room, count)
    share = left // max(len(oversize), 1)
    while share > 0:
        fitted = [_shortened(e, share, count) if e in oversize else e for e in material]
        if material_size(fitted, count) <= room:
            return fitted
        share = int(share * _SHRINK)
    return [excerpt for excerpt in material if excerpt not in oversize]


def in_place(material: Sequence[Excerpt], others: Sequence[Excerpt]) -> tuple[Excerpt, ...]:
    """Material stands where the evidence would only name it, so that the order holds."""
    by_id = {excerpt.id: excerpt for excerpt in material}
    placed = [other if other.is_file else by_id.get(other.id, other) for other in others]
    return (*(excerpt for excerpt in material if excerpt not in placed), *placed)


def material_size(material: Sequence[Excerpt], count: Count) -> int:
    return sum(count(excerpt_text(excerpt)) for excerpt in material)


def _oversize(material: Sequence[Excerpt], room: int, count: Count) -> tuple[list[Excerpt], int]:
    """What cannot stay whole when the newest is served first, and the room left for it."""
    oversize = []
    for excerpt in reversed(material):
        if (size := material_size([excerpt], count)) <= room:
            room -= size
        else:
            oversize.append(excerpt)
    return oversize, room


def _shortened(excerpt: Excerpt, room: int, count: Count) -> Excerpt:
    text = shorten("\n".join(excerpt.lines), room, count, excerpt.id)
    return replace(excerpt, lines=tuple(plain_lines(text)))
