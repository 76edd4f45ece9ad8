"""Ask a model for the notes of a record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gptcompact.compaction.parts import PartsPlan, read_in_parts, sampled_size, text_of
from gptcompact.log.gauge import usable
from gptcompact.messages import Message, steps
from gptcompact.providers import Overflow, Request, Response
from gptcompact.record.notes.parse import Claim, Notes, Rejected, notes_in
from gptcompact.record.thin import thinned_steps
from gptcompact.search import message_text
from gptcompact.tokens import Count, size

if TYPE_CHECKING:
    from gptcompact.record.notes.ask import Instruction

_ATTEMPTS = 2  # Code can stand in, so a provider that is down is not worth a long wait.
_ROOM_TO_THINK = 8_000
_MOST_CHARS_PER_TOKEN = 6
_FILL = 0.8  # Of the parts allowed, as their size is only sampled.
_FULL_FORM_SHARE = 0.25  # Of the window. A model with a smaller one is asked for a chapter alone.


@dataclass(frozen=True)
class Assignment:
    """All that the notes need. It is a snapshot, so another thread may work on it."""

    messages: Sequence[Message]
    instruction: "Instruction"
    count: Count
    window: int
    most_parts: int
    # The last request and its size, if the model that writes the notes has that in its cache.
    cached: tuple[Request, int] | None = None

    @property
    def task(self) -> str:
        full = self.instruction.full
        return (
            full if self.count(full) <= self.window * _FULL_FORM_SHARE else self.instruction.brief
        )


Asker = Callable[[Request], Response]


def take_notes(work: Assignment, ask: Asker, progress: Callable[[int, int], None]) -> Notes:
    """On the cached request if that leaves room, and else from the history as plain text."""
    if work.cached and (request := _extended(work, *work.cached)):
        try:
            return _accepted(ask(request), work.messages, work)
        except Overflow as overflow:
            work = replace(work, window=min(work.window, overflow.limit or work.window // 2))
        except Rejected:
            if not request.tools:  # Otherwise they may be what led the model astray.
                raise
    return _from_text(work, ask, progress)


def _extended(work: Assignment, request: Request, tokens: int) -> Request | None:
    """The request with the instruction as one message more."""
    room, free = work.instruction.room, work.window - tokens - work.count(work.task)
    if free < min(room, work.window - usable(work.window)) // 2:
        return None
    messages = [*request.messages, Message("user", work.task)]
    limit = min(free, 2 * room + _ROOM_TO_THINK)
    return replace(request, messages=messages, max_tokens=limit, attempts=_ATTEMPTS)


def _from_text(work: Assignment, ask: Asker, progress: Callable[[int, int], None]) -> Notes:
    """Each part is shown the notes so far. Code collects the rules, so none is lost on the way."""
    room = work.instruction.room
    limit = min(work.window - usable(work.window), 2 * room + _ROOM_TO_THINK)
    latest = Notes()
    claims: dict[Claim, None] = {}

    def carry(request: Request) -> str:
        nonlocal latest
        response = ask(replace(request, max_tokens=limit, attempts=_ATTEMPTS))
        latest = _accepted(response, request.messages, work)
        claims.update(dict.fromkeys(latest.claims))
        return text_of(response)

    parts = PartsPlan(work.task, work.window, work.count, work.most_parts, room)
    read_in_parts(parts, _readable(work.messages, parts), carry, progress)
    return replace(latest, claims=tuple(claims))


def _readable(messages: Sequence[Message], parts: PartsPlan) -> str:
    """The history as text. One too long for the parts allowed is thinned to half of them."""
    history = steps(message for message in messages if message.role != "system")
    room = parts.part_room * parts.most_parts
    text = _transcript(thinned_steps(history, room * _MOST_CHARS_PER_TOKEN))
    if (tokens := sampled_size(text, parts.count)) > room * _FILL:
        text = _transcript(thinned_steps(history, len(text) * room // tokens // 2))
    return text


def _transcript(history: Sequence[list[Message]]) -> str:
    return "\n\n".join(
        f"[{m.role if m.kind == 'said' else m.kind}]\n{message_text(m)}"
        for step in history
        for m in step
        if m.kind != "hint"
    )


def _accepted(response: Response, source: Sequence[Message], work: Assignment) -> Notes:
    text, is_cut = text_of(response), response.finish != "stop"
    notes = notes_in(text.rpartition("\n")[0] or text if is_cut else text, work.task)
    if is_cut and not notes.standing:  # Otherwise the chapter is whole.
        raise Rejected("the summary was cut off")
    said = (message for message in source if message.role != "system")
    if work.count(notes.summary) >= size(said, lambda text: sampled_size(text, work.count)):
        raise Rejected("the summary was longer than the conversation")
    return replace(notes, merged="", judged=False) if is_cut else notes
