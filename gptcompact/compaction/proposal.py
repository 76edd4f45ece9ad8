"""What a session's context would be after a compaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING

from gptcompact.compaction.disk import ProjectDisk
from gptcompact.compaction.goal import (
    CompactionOrder,
    goal,
    kept_whole,
    require_room,
    task_room,
    usual_room,
)
from gptcompact.errors import Failure, explain
from gptcompact.events import Notice
from gptcompact.log.gauge import Gauge
from gptcompact.messages import Message
from gptcompact.record import rebuild
from gptcompact.record.plan import Plan
from gptcompact.session import Session
from gptcompact.session.lifecycle import system_message
from gptcompact.session.meter import measure

if TYPE_CHECKING:
    from gptcompact.record.build import Rebuilt

_RECORD_LINE = 3  # In the new log, after the header and the system message.


@dataclass(frozen=True)
class Proposal:
    """A compacted context that has yet to be written."""

    order: CompactionOrder  # With the strategy and the notes that were really used.
    before: Gauge
    rebuilt: "Rebuilt"

    @property
    def tokens_after(self) -> int:
        return self.before.request_size(self.rebuilt.messages)

    def describe(self) -> str:
        return (
            f"{self.before.used:,} → {self.tokens_after:,} tokens "
            f"({self.order.reason}; strategy {self.order.strategy}).\n"
            f"{self.rebuilt.report.describe()}"
        )


def proposal_for(
    session: Session, order: CompactionOrder, messages: Sequence[Message], uncovered: int
) -> Proposal:
    """The last `uncovered` messages came after the order's notes were asked for."""
    before = measure(session)
    gauge, messages = _with_fresh_system(session, before, messages)
    return Proposal(order, before, _rebuild(session, order, gauge, messages, uncovered))


def _with_fresh_system(
    session: Session, gauge: Gauge, messages: Sequence[Message]
) -> tuple[Gauge, Sequence[Message]]:
    """The cache is lost anyway, so AGENTS.md is read again, unless it can no longer be used."""
    conversation = session.conversation
    try:
        system = system_message(session, conversation.state.compacted(conversation.log.number + 1))
        grown = gauge.with_more_fixed(gauge.size([system]) - gauge.size(messages[:1]))
        require_room(grown)
    except (Failure, OSError) as error:
        session.emit(Notice(f"The system prompt stays as it was: {explain(error)}", "warning"))
        return gauge, messages
    return grown, [messages[0] if system.content == messages[0].content else system, *messages[1:]]


def _rebuild(
    session: Session,
    order: CompactionOrder,
    gauge: Gauge,
    messages: Sequence[Message],
    uncovered: int,
) -> "Rebuilt":
    conversation, whole = session.conversation, kept_whole(gauge, messages, uncovered)
    state = conversation.state
    plan = Plan(
        budget=gauge.for_messages(goal(order, gauge, messages, uncovered)),
        limit=gauge.for_messages(gauge.usable),
        extra_for_rules=int(gauge.handover_room / gauge.scale),
        usual_room=usual_room(gauge),
        for_task=ceil(task_room(gauge, messages, gauge.size(whole)) / gauge.scale),
        id=f"{conversation.log.number + 1}.{_RECORD_LINE}",
        pins=state.pins,
        todos=state.todos,
        dropped=state.dropped_rules,
        notes=order.notes,
        uncovered=_history_in(messages[len(messages) - uncovered :]),
        whole=_history_in(whole),
        evidence=order.strategy != "resume",
        focus=order.focus,
        cwd=str(session.cwd.resolve()),
        disk=ProjectDisk(session.is_in_project, session.keys),
    )
    return rebuild(messages, plan, gauge.count)


def _history_in(messages: Sequence[Message]) -> int:
    """The record's plan counts no hints and pins."""
    return sum(message.kind not in ("hint", "pin") for message in messages)
