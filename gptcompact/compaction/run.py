"""The one path that every compaction takes, whatever its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gptcompact.compaction.asking import Assignment
from gptcompact.compaction.coverage import Coverage
from gptcompact.compaction.goal import CompactionOrder, require_room, usual_room
from gptcompact.compaction.job import JobState, NotesJob
from gptcompact.compaction.proposal import Proposal, proposal_for
from gptcompact.errors import Failure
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
from gptcompact.record.notes.parse import parse_given
from gptcompact.session import Session
from gptcompact.session.meter import measure, pending, window_of

# Shares of the usable window.
_LARGE_ATTACHMENT = 0.1
_MOST_SINCE_REUSED = 0.1  # Notes are asked for anew once more than this has come after them.


class Vetoed(Failure):
    """A hook forbade the compaction."""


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
        return proposal_for(session, order, messages, uncovered)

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


def _prefix(order: CompactionOrder) -> str:
    return {"manual": "compact:", "model": "new session:"}.get(order.reason, "auto-compact:")
