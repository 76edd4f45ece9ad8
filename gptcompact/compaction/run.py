"""The one path that every compaction takes, whatever its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING

from gptcompact.compaction.asking import Assignment
from gptcompact.compaction.coverage import Coverage
from gptcompact.compaction.disk import ProjectDisk
from gptcompact.compaction.goal import (
    CompactionOrder,
    goal,
    kept_whole,
    require_room,
    task_room,
    usual_room,
)
from gptcompact.compaction.job import JobState, NotesJob
from gptcompact.errors import Failure, explain
from gptcompact.events import Compaction, Emit, Notice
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
from gptcompact.providers import Request, Response
from gptcompact.record import rebuild
from gptcompact.record.notes.parse import parse_given
from gptcompact.record.plan import Plan
from gptcompact.session import Session
from gptcompact.session.lifecycle import system_message
from gptcompact.session.meter import measure, pending, window_of

if TYPE_CHECKING:
    from gptcompact.record.build import Rebuilt

_RECORD_LINE = 3  # In the new log, after the header and the system message.
# Shares of the usable window.
_LARGE_ATTACHMENT = 0.1
_MOST_SINCE_REUSED = 0.1  # Notes are asked for anew once more than this has come after them.


class Vetoed(Failure):
    """A hook forbade the compaction."""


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


@dataclass
class _LastAsked:
    """The compaction of a session that last asked for notes, until one is committed."""

    compactor: "Compactor | None" = None


class Compactor:
    """One compaction. Its notes may start some steps before it is confirmed and committed."""

    def __init__(self, session: Session, order: CompactionOrder) -> None:
        from gptcompact.record.notes.ask import focus_advice

        self.session = session
        self.order = order
        self.job: NotesJob | None = None
        gauge = measure(session)
        require_room(gauge)
        self._advice = texts(self._consult(PreCompact, gauge), Advice) + focus_advice(order.focus)
        self.coverage = Coverage(session.conversation, _unanswered_input(session, gauge))

    def confirm(self) -> None:
        """The compaction is due now: hooks may still veto it, or supply its summary."""
        if supplied := texts(self._consult(BeforeCompaction, measure(self.session)), Summary):
            self.order = replace(
                self.order, notes=parse_given(self.session.keys.redact(supplied[0]))
            )
            self.cancel()

    def start_notes(self) -> None:
        if self.job or self.order.notes or self.order.strategy == "rules":
            return
        session = self.session
        last = session.state_of(_LastAsked)
        if last.compactor and self._can_reuse(last.compactor):
            self.job, self.coverage = last.compactor.job, last.compactor.coverage
            return
        last.compactor = self
        ledger, settings, keys = session.ledger, session.settings, session.keys
        model = session.summary_model or session.model

        def send(request: Request, emit: Emit) -> Response:
            response = ledger.request(settings, model, request, "summary", emit)
            return replace(response, message=keys.scrub(response.message))

        self.job = NotesJob(self._assignment, send)

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
        self.job = None

    def propose(self, messages: Sequence[Message] = (), *, without_notes: bool = False) -> Proposal:
        """Uses the notes if there are any, and else code selects alone. Changes nothing."""
        session, order, uncovered = self.session, self.order, 0
        conversation, job = session.conversation, None if without_notes else self.job
        messages = messages or conversation.messages
        if job and job.notes:
            order, uncovered = replace(order, notes=job.notes), len(self.coverage.since)
            messages = [*self.coverage.covered, *self.coverage.since]
        elif job and job.problem:
            self._report_failure(job.problem)
        if not order.notes:
            order = replace(order, strategy="rules")
        before = measure(session)
        gauge, messages = _with_fresh_system(session, before, messages)
        return Proposal(order, before, _rebuild(session, order, gauge, messages, uncovered))

    def commit(self, proposal: Proposal) -> None:
        session, order, before = self.session, proposal.order, proposal.before
        session.settle()
        session.state_of(_LastAsked).compactor = None
        conversation, after = session.conversation, proposal.tokens_after
        messages = map(session.tokenizer.stamp, stale(proposal.rebuilt.messages))
        state = replace(
            conversation.state.compacted(conversation.log.number + 1), scale=before.scale
        )
        conversation.fork(
            order.reason, messages, state, tokens_before=before.used, tokens_after=after
        )
        text = f"{_prefix(order)} {proposal.describe()}"
        session.emit(Compaction(order.reason, order.strategy, before.used, after, text))
        summary = order.notes.summary if order.notes else ""
        session.fire(AfterCompaction(order.reason, before.used, before.window, summary, after))

    def _can_reuse(self, other: "Compactor") -> bool:
        """Whether its notes were asked for in the same words, on nearly the same messages."""
        gauge = measure(self.session)
        return (
            other.job is not None
            and other.job.state in (JobState.WRITING, JobState.DONE)
            and (other.order.strategy, other._advice) == (self.order.strategy, self._advice)
            and other.coverage.catch_up(self.session.conversation)
            and gauge.size(other.coverage.since) <= gauge.usable * _MOST_SINCE_REUSED
        )

    def _assignment(self) -> Assignment:
        from gptcompact.record.notes.ask import instruction_for

        session, messages, gauge = self.session, self.coverage.covered, measure(self.session)
        scale, evidence = max(gauge.scale, 1), self.order.strategy != "resume"
        instruction = instruction_for(
            messages, usual_room(gauge), self._advice, gauge.count, evidence=evidence
        )
        window = int(window_of(session, session.summary_model) / scale)
        work = Assignment(messages, instruction, gauge.count, window, session.settings.max_parts)
        if session.summary_model:
            return work
        request = Request(messages, session.specs, cache_key=session.conversation.cache_key)
        tokens = gauge.used - gauge.size(self.coverage.since)
        return replace(work, cached=(request, int(tokens / scale)))

    def _consult(self, point: type[Compacting], gauge: Gauge) -> list[Verdict]:
        verdicts = self.session.fire(point(self.order.reason, gauge.used, gauge.window))
        if vetoes := texts(verdicts, Veto):
            self.cancel()
            raise Vetoed(f"{_prefix(self.order)} a hook vetoed the compaction: {vetoes[0]}")
        return verdicts

    def _report_failure(self, problem: str) -> None:
        text = f"{_prefix(self.order)} the summary failed: {problem.rstrip('.')}."
        if (self.order.reason, self.order.strategy) == ("manual", "resume"):
            raise Failure(f"{text} Nothing was changed; `/compact rules` needs no model.")
        self.session.emit(Notice(f"{text} Rules stand in for it.", "warning"))


def prepare(session: Session, order: CompactionOrder) -> Compactor:
    """A compaction that is ready to be proposed, with its notes waited for."""
    compactor = Compactor(session, order)
    compactor.confirm()
    compactor.start_notes()
    if compactor.job:
        model = session.summary_model or session.model
        compactor.job.wait(
            session.emit, endless=not compactor.job.has_ended() and model.single_slot
        )
    return compactor


def _unanswered_input(session: Session, gauge: Gauge) -> int:
    """How many messages wait for an answer, if a large attachment is among them; else 0.

    They stay in the context, so notes on them would only cost requests and time.
    """
    waiting = pending(session.conversation.messages)
    attached = gauge.size([message for message in waiting if message.kind == "material"])
    has_past = any(message.role == "assistant" for message in session.conversation.messages)
    return len(waiting) if has_past and attached > gauge.usable * _LARGE_ATTACHMENT else 0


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


def _prefix(order: CompactionOrder) -> str:
    return {"manual": "compact:", "model": "new session:"}.get(order.reason, "auto-compact:")
