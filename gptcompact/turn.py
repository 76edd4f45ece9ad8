"""The loop: a prompt, then steps until the model stops or a hook stops it."""

from collections.abc import Sequence
from dataclasses import replace

from gptcompact.errors import Failure, LimitReached
from gptcompact.events import Event, Notice, Reply, Retry, Status, StepStart, TextDelta, TurnEnd
from gptcompact.messages import Message
from gptcompact.points import (
    AfterStep,
    AfterTurn,
    BeforeAnswer,
    BeforeStep,
    Nudge,
    Stop,
    TurnStart,
    Verdict,
    texts,
)
from gptcompact.providers import Overflow, Request
from gptcompact.session import Session
from gptcompact.session.lifecycle import close_open_calls, note_setup
from gptcompact.session.meter import learn_from_overflow, pending
from gptcompact.tools.arguments import understood
from gptcompact.tools.runner import run_calls

_MOST_OVERFLOWS = 8  # Per step. Each shrinks the request to a third, even if no limit is named.


def run_turn(session: Session, messages: Sequence[Message]) -> None:
    """Anything short of an answer is raised, once the log is in order."""
    close_open_calls(session)
    session.fire(TurnStart(tuple(messages)))
    if not _is_unanswered(session, messages):
        for message in messages:
            session.add(message)
    try:
        end = _run_steps(session)
    except KeyboardInterrupt:
        close_open_calls(session)
        _finish(session, TurnEnd("interrupted"))
        raise
    except Failure as error:
        status: Status = "incomplete" if isinstance(error, LimitReached) else "failed"
        _finish(session, TurnEnd(status, str(error)))
        raise
    _finish(session, end)


def _is_unanswered(session: Session, messages: Sequence[Message]) -> bool:
    """Whether this repeats the prompt that a failure left at the end of the context."""
    waiting = [m for m in pending(session.conversation.messages) if m.kind != "hint"]
    said, again = ([(m.kind, m.content, m.images) for m in some] for some in (waiting, messages))
    return said[-len(again) :] == again


def _run_steps(session: Session) -> TurnEnd:
    step = 0
    while True:
        reply = _get_reply(session, step)
        verdicts = session.fire(AfterStep(reply, run_calls(session, reply.calls)))
        if end := _proposed_end(session, reply, verdicts, step):
            verdicts = session.fire(BeforeAnswer(end.text))
        if nudges := texts(verdicts, Nudge):
            session.tell("\n\n".join(nudges))
        elif end:
            return replace(end, text=next(iter(texts(verdicts, Stop)), end.text))
        step += 1


def _proposed_end(
    session: Session, reply: Message, verdicts: list[Verdict], step: int
) -> TurnEnd | None:
    if texts(verdicts, Nudge):
        return None
    if stops := texts(verdicts, Stop):
        return TurnEnd("completed", stops[0])
    if reply.calls:
        return None
    if not reply.content.strip():
        if not step:
            raise Failure("The model sent an empty reply. Use /retry, or another model.")
        session.emit(Notice("The model ended its turn without an answer.", "warning"))
    return TurnEnd("done", reply.content)


def _get_reply(session: Session, step: int) -> Message:
    session.fire(BeforeStep(step))
    overflows = 0
    while True:
        try:
            return _stream(session)
        except Overflow as overflow:
            overflows += 1
            learn_from_overflow(session, overflow)
            refused = session.conversation.log.number
            session.fire(BeforeStep(step, overflowed=True))
            if session.conversation.log.number == refused or overflows == _MOST_OVERFLOWS:
                raise


def _stream(session: Session) -> Message:
    arrived: list[str] = []

    def listen(event: Event) -> None:
        if isinstance(event, TextDelta):
            arrived.append(event.text)
        elif isinstance(event, Retry):
            arrived.clear()
        session.emit(event)

    conversation = session.conversation
    request = Request(
        tuple(conversation.messages),
        session.specs,
        cache_key=conversation.cache_key,
        schema=session.settings.schema,
    )
    note_setup(session)
    last_count = (conversation.log.reported or (0, 0))[0]
    session.emit(StepStart())
    try:
        response = session.ledger.request(
            session.settings, session.model, request, "chat", listen, last_count
        )
    except KeyboardInterrupt:
        if arrived:
            _store(session, Message("assistant", "".join(arrived), failed=True))
        raise
    calls = tuple(understood(call, session.offered) for call in response.message.calls)
    return _store(session, replace(response.message, calls=calls, failed=response.finish != "stop"))


def _store(session: Session, reply: Message) -> Message:
    session.settle()
    reply = session.add(reply)
    session.emit(Reply(reply))
    return reply


def _finish(session: Session, end: TurnEnd) -> None:
    session.settle()
    session.conversation.sync()
    session.emit(end)
    session.fire(AfterTurn(end.status, end.text))
