"""The one path that every compaction takes, whatever its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from gptcompact import record
from gptcompact.compaction.draft import Draft
from gptcompact.compaction.plan import Order, goal, kept_whole, require_room, task_room
from gptcompact.compaction.summary import focus_wish
from gptcompact.errors import Failure
from gptcompact.events import Compaction, Notice
from gptcompact.log.forks import stale
from gptcompact.log.gauge import Gauge
from gptcompact.messages import Message
from gptcompact.points import (
    Advice,
    AfterCompaction,
    BeforeCompaction,
    Compacting,
    PreCompact,
    Summary,
    Verdict,
    Veto,
    texts,
)
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.tokens import size


class Vetoed(Failure):
    pass


@dataclass(frozen=True)
class Proposal:
    order: Order  # With the strategy and the summary that were really used.
    before: Gauge
    rebuilt: "record.Rebuilt"

    @property
    def tokens_after(self) -> int:
        return self.before.request_size(self.rebuilt.messages)

    def describe(self) -> str:
        return (
            f"{self.before.used:,} → {self.tokens_after:,} tokens "
            f"({self.order.reason}; strategy {self.order.strategy}).\n"
            f"{self.rebuilt.report.describe()}"
        )


class Compactor:
    """One compaction. Its summary may start some steps before it is confirmed and committed."""

    def __init__(self, session: Session, order: Order) -> None:
        self.session = session
        self.order = order
        self.draft: Draft | None = None
        gauge = measure(session)
        require_room(gauge)
        self._wishes = texts(self._consult(PreCompact, gauge), Advice) + focus_wish(order.focus)

    def confirm(self) -> None:
        """The compaction is due now: hooks may still veto it, or supply its summary."""
        if supplied := texts(self._consult(BeforeCompaction, measure(self.session)), Summary):
            summary = self.session.keys.redact(supplied[0])
            self.order = replace(self.order, summary=summary, given=True)
            self.cancel()

    def start_summary(self) -> None:
        if self.draft or self.order.summary or self.order.strategy == "rules":
            return
        gauge = measure(self.session)
        budget = goal(self.order, gauge, self.session.conversation.messages) - gauge.fixed
        self.draft = Draft(
            self.session, gauge, record.summary_room(int(budget / gauge.scale)), self._wishes
        )

    def cancel(self) -> None:
        if self.draft:
            self.draft.cancel()
        self.draft = None

    def propose(self, messages: Sequence[Message] = (), *, by_rules: bool = False) -> Proposal:
        """Uses the summary if there is one, and rules if there is none. Changes nothing."""
        session, order, keep = self.session, self.order, 0
        messages = messages or session.conversation.messages
        draft = None if by_rules else self.draft
        if draft and draft.summary:
            order = replace(order, summary=draft.summary)
            messages, keep = [*draft.covered, *draft.since], len(draft.since)
        elif draft and draft.problem:
            self._report_failed_summary(draft.problem)
        if not order.summary:
            order = replace(order, strategy="rules")
        gauge = measure(session)
        return Proposal(order, gauge, _rebuild(session, order, gauge, messages, keep))

    def commit(self, proposal: Proposal) -> None:
        session, order, before = self.session, proposal.order, proposal.before
        session.settle()
        conversation, after = session.conversation, proposal.tokens_after
        state = conversation.state.compacted(conversation.log.number + 1)
        state = replace(state, scale=before.scale)
        messages = map(session.tokenizer.stamp, stale(proposal.rebuilt.messages))
        conversation.fork(
            order.reason, messages, state, tokens_before=before.used, tokens_after=after
        )
        text = f"{_prefix(order)} {proposal.describe()}"
        session.emit(Compaction(order.reason, order.strategy, before.used, after, text))
        session.fire(
            AfterCompaction(order.reason, before.used, before.window, order.summary, after)
        )

    def _consult(self, point: type[Compacting], gauge: Gauge) -> list[Verdict]:
        verdicts = self.session.fire(point(self.order.reason, gauge.used, gauge.window))
        if vetoes := texts(verdicts, Veto):
            self.cancel()
            raise Vetoed(f"{_prefix(self.order)} a hook vetoed the compaction: {vetoes[0]}")
        return verdicts

    def _report_failed_summary(self, problem: str) -> None:
        text = f"{_prefix(self.order)} the summary failed: {problem.rstrip('.')}."
        if (self.order.reason, self.order.strategy) == ("manual", "resume"):
            raise Failure(f"{text} Nothing was changed; `/compact rules` needs no model.")
        self.session.emit(Notice(f"{text} Rules stand in for it.", "warning"))


def prepare(session: Session, order: Order) -> Compactor:
    """A compaction that is ready to be proposed, with its summary waited for."""
    compactor = Compactor(session, order)
    compactor.confirm()
    compactor.start_summary()
    if compactor.draft:
        compactor.draft.wait()
    return compactor


def _rebuild(
    session: Session, order: Order, gauge: Gauge, messages: Sequence[Message], keep: int
) -> "record.Rebuilt":
    state, step = session.conversation.state, kept_whole(gauge, messages, keep)
    kept = [message for message in step if message.kind != "hint"]
    taken = size(kept, gauge.count)
    rebuilt = record.rebuild(
        messages[: len(messages) - len(step)],
        gauge.for_messages(goal(order, gauge, messages, keep)) - taken,
        gauge.count,
        limit=gauge.for_messages(gauge.usable) - taken,
        pins=state.pins,
        todos=state.todos,
        summary=_dated(order.summary, messages[len(messages) - keep :]),
        whole_summary=order.given,
        evidence=order.strategy != "resume",
        focus=order.focus,
        cwd=state.cwd,
        keep=max(keep - len(step), 0),
        for_task=ceil(task_room(gauge, messages, gauge.size(step)) / gauge.scale),
    )
    report = replace(rebuilt.report, kept=rebuilt.report.kept + len(kept))
    return record.Rebuilt([*rebuilt.messages, *kept], report)


def _dated(summary: str, since: Sequence[Message]) -> str:
    """What a summary from the background names as next may have been done meanwhile."""
    later = next((message.id for message in since if message.role == "assistant"), None)
    return f"(Written before {later}; later steps are not in it.) {summary}" if later else summary


def _prefix(order: Order) -> str:
    return {"manual": "compact:", "model": "new session:"}.get(order.reason, "auto-compact:")
