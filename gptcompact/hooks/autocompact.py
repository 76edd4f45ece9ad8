"""Decide when to compact, and keep the wait for a summary out of the steps' way."""

from enum import Enum, auto

from gptcompact.compaction.goal import CompactionOrder, is_worthwhile
from gptcompact.compaction.job import JobState
from gptcompact.compaction.pace import Pace
from gptcompact.compaction.run import Compactor, Vetoed, prepare
from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.log.gauge import Gauge
from gptcompact.points import AfterTurn, BeforeStep, SessionEnd
from gptcompact.session import Session
from gptcompact.session.meter import is_surely_under, measure

_PATIENCE_SECONDS = 0.15  # A step waits this long for a summary, and no longer.
_LONG_RUN_STEPS = 3
_EARLIEST_START = 0.6  # Of the threshold. No notes start before that.


class Stage(Enum):
    """Where a compaction stands whose notes are being written in the background."""

    EARLY = auto()  # The threshold is still ahead, and no hook has been asked to confirm it.
    DUE = auto()  # It is confirmed, and the steps go on for as long as they fit.
    LATE = auto()  # Code had to make room. The notes are swapped in when they come.


class Autocompact:
    """The hooks that compact a context as it fills."""

    def __init__(self) -> None:
        self._pace = Pace()
        self._underway: Compactor | None = None
        self._stage = Stage.EARLY
        self._hook_writes_notes = False  # Then an early request would be wasted.
        self._vetoed_log = ""

    def before_step(self, session: Session, point: BeforeStep) -> None:
        self._catch_up(session)
        if not self._underway and _is_far_from_due(session):
            return
        gauge = measure(session)
        self._pace.mark(gauge.used)
        forced = not gauge.fits
        if session.settings.compaction == "off":
            if forced:
                raise _too_large(gauge, "compaction is off", "Run /compact or /autocompact auto.")
        elif forced or self._vetoed_log != _log_key(session):
            try:
                self._attend(session, gauge, forced and point.overflowed)
            except Vetoed as veto:
                self._note_veto(session, veto)
                if forced:
                    way_out = "Change the hook, /undo, or move to a larger /model."
                    raise _too_large(gauge, "a hook vetoed its compaction", way_out) from None

    def after_turn(self, session: Session, point: AfterTurn) -> None:
        """In the REPL, the time that the user takes to read and type is free."""
        self._catch_up(session)
        idle = session.interactive and point.status in ("done", "completed")
        if idle and not _is_far_from_due(session) and self._vetoed_log != _log_key(session):
            gauge = measure(session)
            self._pace.mark(gauge.used)
            try:
                self._start_early(session, gauge)
            except Vetoed as veto:
                self._note_veto(session, veto)

    def session_end(self, session: Session, point: SessionEnd) -> None:
        self._drop()

    def _attend(self, session: Session, gauge: Gauge, overflowed: bool) -> None:
        order = CompactionOrder(
            "overflow" if overflowed else "threshold", session.settings.strategy
        )
        if overflowed or (_is_due(session, order, gauge) and not self._can_go_on(session, gauge)):
            self._drop()
            compactor = prepare(session, order)
            compactor.commit(compactor.propose())
        elif self._stage is Stage.LATE or _is_due(session, order, gauge):
            self._compact_without_waiting(self._underway or Compactor(session, order), gauge)
        elif not _is_young(session):
            self._start_early(session, gauge)

    def _can_go_on(self, session: Session, gauge: Gauge) -> bool:
        """Whether a summary that is not waited for would still be used."""
        shrunk = gauge.used > gauge.window  # After a switch of model, or a very large prompt.
        return bool(self._underway) or not (
            _is_single_slot(session) or _is_young(session) or shrunk
        )

    def _start_early(self, session: Session, gauge: Gauge) -> None:
        wanted = session.settings.compaction == "auto" and session.settings.strategy != "rules"
        possible = not (self._hook_writes_notes or self._underway or _is_single_slot(session))
        order = CompactionOrder("threshold", session.settings.strategy)
        if not (wanted and possible) or session.conversation.state.restored:
            return
        if gauge.used >= self._pace.start_at(gauge) and is_worthwhile(
            order, gauge, session.conversation.messages
        ):
            self._underway = Compactor(session, order)
            self._underway.start_notes()

    def _compact_without_waiting(self, compactor: Compactor, gauge: Gauge) -> None:
        self._underway, has_room = compactor, self._stage is Stage.LATE and gauge.fits
        if has_room and compactor.job and not compactor.job.has_ended():
            return
        if self._stage is not Stage.DUE:
            compactor.confirm()
            self._stage, self._hook_writes_notes = Stage.DUE, bool(compactor.order.notes)
        patience = 0 if compactor.job and gauge.fits else _PATIENCE_SECONDS
        compactor.start_notes()
        job = compactor.job
        if job and not job.has_ended(patience):
            if not gauge.fits:
                compactor.commit(compactor.propose(without_notes=True))
                compactor.coverage.skip_fork()
                self._stage = Stage.LATE
            return
        self._pace.summary_seconds = job.seconds if job and job.notes else 0
        proposal = compactor.propose()
        if proposal.order.notes or not has_room:
            compactor.commit(proposal)
        self._drop()

    def _catch_up(self, session: Session) -> None:
        underway = self._underway
        if not underway:
            return
        # `/compact` may have waited for the same notes, and been interrupted.
        is_alive = underway.job and underway.job.state is not JobState.CANCELLED
        if not (is_alive and underway.coverage.catch_up(session.conversation)):
            self._drop()

    def _drop(self) -> None:
        if self._underway:
            self._underway.cancel()
        self._underway, self._stage = None, Stage.EARLY

    def _note_veto(self, session: Session, veto: Vetoed) -> None:
        self._drop()
        self._vetoed_log = _log_key(session)
        session.emit(Notice(str(veto), "warning"))


def _is_far_from_due(session: Session) -> bool:
    share = 1 if _is_young(session) else _EARLIEST_START
    return is_surely_under(session, session.settings.threshold * share)


def _is_young(session: Session) -> bool:
    """The run may well end before a summary written on the side could be used."""
    return not session.interactive and session.ledger.steps < _LONG_RUN_STEPS


def _is_due(session: Session, order: CompactionOrder, gauge: Gauge) -> bool:
    # When the model leads, or the user took a compaction back, this is only the safety net.
    held = session.settings.compaction == "model" or session.conversation.state.restored
    over = gauge.used > (gauge.usable if held else gauge.threshold)
    return over and is_worthwhile(order, gauge, session.conversation.messages)


def _is_single_slot(session: Session) -> bool:
    return session.model.single_slot and (session.summary_model or session.model).is_local


def _log_key(session: Session) -> str:
    return f"{session.conversation.name}/{session.conversation.log.number}"


def _too_large(gauge: Gauge, cause: str, way_out: str) -> Failure:
    return Failure(
        f"auto-compact: the request takes {gauge.used:,} tokens of {gauge.usable:,}, and {cause}. "
        f"Your prompt is saved. {way_out}"
    )
