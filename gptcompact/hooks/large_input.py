"""Read an input that is larger than the window in parts, before it is answered."""

from collections.abc import Sequence
from dataclasses import replace

from gptcompact.compaction.goal import record_room, require_room
from gptcompact.compaction.parts import (
    PartsPlan,
    TooManyParts,
    read_in_parts,
    sampled_size,
    text_of,
)
from gptcompact.errors import Failure, LimitReached
from gptcompact.events import Event, Notice, Progress, Retry
from gptcompact.log.forks import stale
from gptcompact.log.gauge import Gauge
from gptcompact.messages import Message, Usage
from gptcompact.points import BeforeStep, TurnStart
from gptcompact.providers import Request
from gptcompact.record.notes.parse import Rejected
from gptcompact.session import Session
from gptcompact.session.meter import is_surely_under, measure, pending
from gptcompact.shortening.outputs import shorten
from gptcompact.text import dollars
from gptcompact.tokens import size

_TASK = (
    "Take notes from which this request can be answered. Quote what matters exactly.\nRequest: {}"
)
_NOTES = "[The input above was too long to show. You read all of it in parts. Your notes:]\n{}"
_REQUEST_SHARE = 1 / 16  # Of the window, for the prompt that each part is read for.
_STUB_SHARE = 1 / 6  # For what stays of the input in the context.
_SAMPLING_MARGIN = 1.1
_TRIES = 2  # For each part.


def refuse_too_much(session: Session, point: TurnStart) -> None:
    """Before anything is stored or sent."""
    if is_surely_under(session, 1, point.messages):
        return
    gauge = measure(session)
    require_room(gauge)
    if _is_too_large(gauge, point.messages, session):
        reading, text = _plan(session, gauge, point.messages)
        try:
            reading.split(text)
        except TooManyParts:
            raise _refusal(session, reading, text) from None


def read_large_input(session: Session, point: BeforeStep) -> None:
    messages = session.conversation.messages
    waiting = pending(messages)
    if not waiting or is_surely_under(session, 1):
        return
    gauge = measure(session)
    if not _is_too_large(gauge, waiting, session):
        return
    require_room(gauge)
    reading, text = _plan(session, gauge, waiting)
    kept = [*stale(messages[: -len(waiting)]), *_shortened(waiting, gauge)]
    try:
        notes = read_in_parts(
            reading, text, lambda r: _ask(session, r), lambda *n: _show(session, *n)
        )
    except TooManyParts:  # The window proved smaller than it was said to be.
        _fork(session, gauge, kept)
        raise _refusal(session, reading, text) from None
    except KeyboardInterrupt:  # Or the next prompt, whatever it is, would start the reading anew.
        _fork(session, gauge, kept)
        session.emit(Notice("The input stays in a shortened form. /retry reads all of it."))
        raise
    _fork(session, gauge, kept)
    session.tell(_NOTES.format(notes))


def _is_too_large(gauge: Gauge, waiting: Sequence[Message], session: Session) -> bool:
    waiting = [m for m in waiting if m.kind != "pin"]  # They count among the fixed parts.
    past = min(record_room(gauge), _past_size(session, gauge))
    tokens = size(waiting, lambda text: sampled_size(text, gauge.count))
    room = gauge.usable - gauge.fixed - past
    # Sampling spares counting what is plainly too large; anything near the limit is counted.
    return tokens * gauge.scale > 2 * room or gauge.size(waiting) > room


def _past_size(session: Session, gauge: Gauge) -> int:
    """From the log's running totals, so that a long import is counted only once."""
    log = session.conversation.log
    totals, answered = log.totals(gauge.count), len(log.messages) - len(pending(log.messages))
    return round(gauge.scale * (totals[answered] - totals[min(answered, 1)]))


def _plan(session: Session, gauge: Gauge, waiting: Sequence[Message]) -> tuple[PartsPlan, str]:
    count = session.tokenizer.counter()
    said = "\n".join(message.content for message in waiting if message.is_prompt)
    request = shorten(said, int(gauge.usable * _REQUEST_SHARE), count)
    given = (m for m in waiting if m.kind not in ("hint", "pin"))
    read = [m for m in given if not (m.is_prompt and request == said)]
    window = int(gauge.window / max(gauge.scale, 1))
    reading = PartsPlan(_TASK.format(request), window, count, session.settings.max_parts)
    return reading, "\n\n".join(message.content for message in read)


def _shortened(waiting: Sequence[Message], gauge: Gauge) -> list[Message]:
    room = int((gauge.usable - gauge.fixed) * _STUB_SHARE / gauge.scale)
    share = room // max(sum(not message.is_prompt for message in waiting), 1)

    def cut(message: Message) -> Message:
        most = room if message.is_prompt else share
        text = shorten(message.content, most, gauge.count, message.id)
        return replace(message, content=text, tokens=0)

    return [message if message.kind == "pin" else cut(message) for message in waiting]


def _fork(session: Session, gauge: Gauge, messages: list[Message]) -> None:
    session.settle()
    after = gauge.request_size(messages)
    session.conversation.fork("reading", messages, tokens_before=gauge.used, tokens_after=after)


def _ask(session: Session, request: Request) -> str:
    def listen(event: Event) -> None:
        if isinstance(event, Retry):
            session.emit(event)

    problem = None
    for _ in range(_TRIES):
        try:
            return text_of(
                session.ledger.request(session.settings, session.model, request, "reading", listen)
            )
        except Rejected as error:
            problem = error
    raise Failure(f"The input could not be read in parts: {problem}. It is saved; use /retry.")


def _show(session: Session, part: int, total: int) -> None:
    session.emit(Progress(f"Reading part {part} of {total}"))


def _refusal(session: Session, reading: PartsPlan, text: str) -> Failure:
    tokens = sampled_size(text, reading.count)
    parts = max(int(tokens / reading.part_room * _SAMPLING_MARGIN) + 1, reading.most_parts + 1)
    each = session.model.price(Usage(tokens // parts + reading.notes_room, 0, reading.notes_room))
    cost = "an unknown price" if each is None else f"about {dollars(each * parts)}"
    return LimitReached(
        f"The input has about {tokens:,} tokens: some {parts:,} parts at {cost}, and the limit is "
        f"{reading.most_parts}. Filter it first, or start with --max-parts {parts}."
    )
