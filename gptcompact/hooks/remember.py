"""Bring the past along unasked: archived passages that match a prompt, and other conversations."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from gptcompact.errors import Failure
from gptcompact.log import reader
from gptcompact.messages import Facts, Message
from gptcompact.points import AfterCompaction, BeforeStep, TurnStart
from gptcompact.search import message_text
from gptcompact.session import Session
from gptcompact.session.meter import output_room, pending, room_left
from gptcompact.text import one_line, squeeze
from gptcompact.tokens import estimate
from gptcompact.tools.recall import neighbours, show_hit

_PASSAGES = "[Recalled from earlier in this conversation; past, and quoted:]\n"
_DIGEST = "[Earlier conversations in this directory, newest first. `recall` searches them too.]\n"
_RECALLED = Facts("recall")
_MOST_PASSAGES = 4
_LEAST_TOKENS, _MOST_TOKENS = 160, 1_000  # One passage needs the first.
_MOST_DIGESTED = 5
_INDEX_SECONDS = 0.2
_MESSAGE_CHARS, _PIN_CHARS = 300, 200  # In the digest of another conversation.


def bring_passages(session: Session, point: BeforeStep) -> None:
    """They go after the prompt, so the cached start of the request stays as it is."""
    conversation = session.conversation
    if point.step or not conversation.state.compactions:
        return
    messages = conversation.messages
    prompts = [message.content for message in pending(messages) if message.is_prompt]
    if not prompts or any(m.facts == _RECALLED for m in pending(messages)):
        return
    present = {message.id for message in messages if not message.blob}
    hits = session.index.related(
        prompts[-1], conversation.name, conversation.folder, 2 * _MOST_PASSAGES, present
    )
    quoted = " ".join(squeeze(m.content) for m in messages if m.kind in ("record", "hint"))
    new = [hit for hit in hits if squeeze(hit.text.strip("… ")) not in quoted]
    room = room_left(session, min(max(output_room(session) // 2, _LEAST_TOKENS), _MOST_TOKENS))
    _tell_within(session, _PASSAGES, list(map(show_hit, new[:_MOST_PASSAGES])), room, _RECALLED)


def index_ahead(session: Session, point: AfterCompaction) -> None:
    """A short wait covers one window's worth; an index that was deleted catches up behind."""
    arguments = (session.conversation.name, session.conversation.folder)
    indexing = threading.Thread(target=session.index.update, args=arguments, daemon=True)
    indexing.start()
    if pending(session.conversation.messages):  # Otherwise no prompt is about to need it.
        indexing.join(_INDEX_SECONDS)


def bring_digest(session: Session, point: TurnStart) -> None:
    if not session.settings.memory or any(
        m.role == "assistant" or m.kind in ("hint", "record") for m in session.conversation.messages
    ):
        return
    room = max(output_room(session), _LEAST_TOKENS)
    entries = ["\n".join(_digest(session, name)) for name in neighbours(session)[:_MOST_DIGESTED]]
    _tell_within(session, _DIGEST, entries, room)


def _digest(session: Session, name: str) -> Iterator[str]:
    with suppress(Failure):  # `list` and `search` report a damaged conversation.
        folder = session.store.folder(name)
        log = reader.read_newest(folder)
        first = next((m for m in reader.history(folder, log.state) if m.is_prompt), None)
        last = next((m for m in reversed(log.messages) if m.role == "assistant"), None)
        if first:
            day = log.header.time.partition("T")[0]
            yield f"- {name} ({day}) began: {one_line(first.content, _MESSAGE_CHARS)}"
            yield from (f"  pinned: {one_line(pin, _PIN_CHARS)}" for pin in log.state.pins)
        if first and last:
            yield f"  ended: {one_line(message_text(last), _MESSAGE_CHARS)}"


def _tell_within(
    session: Session, heading: str, entries: list[str], room: int, facts: Facts | None = None
) -> None:
    """Whole entries only: a stump would tell the model nothing."""
    text = heading
    for entry in filter(None, entries):
        if estimate(text + entry) <= room:
            text += entry + "\n"
    if text != heading:
        session.add(Message("user", text.rstrip(), kind="hint", facts=facts))
