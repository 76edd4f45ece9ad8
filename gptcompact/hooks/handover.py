"""Compaction led by the model: tell it how full the context is, and act on `new_session`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from gptcompact.compaction.goal import CompactionOrder
from gptcompact.compaction.run import Vetoed, prepare
from gptcompact.config.settings import Strategy
from gptcompact.events import Notice
from gptcompact.messages import Message, ToolCall, steps
from gptcompact.points import AfterStep, BeforeStep, Nudge
from gptcompact.record.notes.parse import parse_given
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.tools.registry import arguments_of

_STATUS = "[context: used_pct={percent} remaining_tokens={remaining} context_window={window}]"
_MOVED = '{"summary": "[…] (it stands in the record)"}'
_DONE = "The handover is done, and this is the new session. Go on from your summary."


def tell_status(session: Session, point: BeforeStep) -> None:
    if session.settings.compaction != "model":
        return
    gauge = measure(session)
    used = min(max(gauge.used, 0), gauge.window)
    status = _STATUS.format(
        percent=100 * used // gauge.window, remaining=gauge.window - used, window=gauge.window
    )
    session.tell(status, "hint")


def hand_over(session: Session, point: AfterStep) -> Nudge | None:
    call = point.succeeded("new_session")
    if call is None or point.succeeded("complete"):
        return None
    strategy: Strategy = "resume" if session.settings.strategy == "resume" else "auto"
    order = CompactionOrder("model", strategy, notes=parse_given(arguments_of(call)["summary"]))
    try:
        compactor = prepare(session, order)
    except Vetoed as veto:
        session.emit(Notice(str(veto), "warning"))
        return Nudge(f"[The handover did not happen ({veto}). Go on in this context.]")
    compactor.commit(compactor.propose(_handed_over(call, session.conversation.messages)))
    session.approved.clear()
    return None


def _handed_over(call: ToolCall, messages: Sequence[Message]) -> list[Message]:
    """The call stays, so that the model sees it has handed over; its summary goes to the record."""
    *earlier, (reply, *results) = steps(messages)
    calls = tuple(replace(c, arguments=_MOVED) if c == call else c for c in reply.calls)
    return [
        *chain.from_iterable(earlier),
        replace(reply, calls=calls, tokens=0),
        *(replace(r, content=_DONE, tokens=0) if r.call_id == call.id else r for r in results),
    ]
