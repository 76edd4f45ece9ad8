"""How far a compaction goes. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from gptcompact.config.settings import Strategy
from gptcompact.errors import BudgetTooSmall
from gptcompact.log.gauge import Gauge
from gptcompact.messages import Message, ends_turn, steps
from gptcompact.points import Reason
from gptcompact.record.notes.parse import Notes
from gptcompact.session.meter import LEAST_FOR_RECORD, pending

_MANUAL_SHARE = 0.4  # Of what was added since the last compaction.
_MANUAL_FLOOR = 400
_LEAST_GAIN = 100
_MOST_FOR_NEW_RESULTS, _MOST_FOR_UNCOVERED = 0.55, 0.3
_MOST_FOR_TASK, _MOST_FOR_BOTH = 0.4, 0.88  # The second is for it and the steps that stay whole.


@dataclass(frozen=True)
class CompactionOrder:
    """Why and how to compact."""

    reason: Reason
    strategy: Strategy
    focus: str = ""
    notes: Notes | None = None


def require_room(gauge: Gauge) -> None:
    needed = gauge.fixed + LEAST_FOR_RECORD
    if needed > gauge.usable:
        raise BudgetTooSmall(
            f"The system prompt, tools, pins and todos take {gauge.fixed:,} tokens, but a window "
            f"of {gauge.window:,} leaves {gauge.usable:,} for them and the conversation. Use a "
            "larger window or --no-tools, shorten AGENTS.md or --system, or /unpin something.",
            needed,
        )


def usual_room(gauge: Gauge) -> int:
    """What a compaction at the threshold leaves for the past, by our own count."""
    return int((gauge.target - gauge.fixed) / gauge.scale)


def record_room(gauge: Gauge) -> int:
    """What the past keeps even beside a large prompt."""
    return max((gauge.target - gauge.fixed) // 2, LEAST_FOR_RECORD)


def goal(
    order: CompactionOrder, gauge: Gauge, messages: Sequence[Message], uncovered: int = 0
) -> int:
    """The size of the request after the compaction."""
    tokens = gauge.target
    if order.reason in ("manual", "model"):
        # Far below the threshold the target is no gain, and an earlier record is dense already.
        dense = gauge.fixed + gauge.size([m for m in messages if m.kind == "record"])
        share = max(int((gauge.used - dense) * _MANUAL_SHARE), _MANUAL_FLOOR)
        tokens = min(tokens, dense + share)
    if order.notes and order.notes.given:
        tokens += min(round(gauge.scale * gauge.count(order.notes.summary)), gauge.handover_room)
    waiting = max(map(gauge.size, (kept_whole(gauge, messages, uncovered), pending(messages))))
    waiting += task_room(gauge, messages, waiting)
    least = gauge.fixed + waiting + min(record_room(gauge), tokens - gauge.fixed)
    return min(max(tokens, least, gauge.fixed + LEAST_FOR_RECORD), gauge.usable)


def task_room(gauge: Gauge, messages: Sequence[Message], waiting: int) -> int:
    """For the prompt that is being worked on, and what came with it."""
    from gptcompact.record.task import task_size

    room = gauge.usable - gauge.fixed
    wanted = task_size(messages, int(room * _MOST_FOR_TASK / gauge.scale), gauge.count)
    return max(round(min(gauge.scale * wanted, room * _MOST_FOR_BOTH - waiting)), 0)


def kept_whole(gauge: Gauge, messages: Sequence[Message], uncovered: int) -> Sequence[Message]:
    """New results, and as many as fit of the newest messages that the notes do not cover."""
    start = len(messages) - len(_new_results(gauge, messages))
    room = (gauge.usable - gauge.fixed) * _MOST_FOR_UNCOVERED - gauge.size(messages[start:])
    for step in reversed(steps(messages[len(messages) - uncovered : start])):
        room -= gauge.size(step)
        if room < 0:
            break
        start -= len(step)
    return messages[start:]


def _new_results(gauge: Gauge, messages: Sequence[Message]) -> Sequence[Message]:
    """The last step, if the model has yet to see its results and they leave room for a record."""
    after = pending(messages)
    last = steps(messages[: len(messages) - len(after)])[-1]
    if not last[0].calls or ends_turn(last) or any(message.is_prompt for message in after):
        return ()
    step = [*last, *after]
    return step if gauge.size(step) <= (gauge.usable - gauge.fixed) * _MOST_FOR_NEW_RESULTS else ()


def is_worthwhile(order: CompactionOrder, gauge: Gauge, messages: Sequence[Message]) -> bool:
    least = _LEAST_GAIN if order.reason == "manual" else gauge.usable // 10
    return not gauge.fits or gauge.used - goal(order, gauge, messages) >= least
