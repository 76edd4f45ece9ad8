"""Commands that move between conversations and models."""

import re
from dataclasses import replace
from itertools import takewhile

from gptcompact.commands.attach import command_of
from gptcompact.commands.views import show_openings
from gptcompact.config import ModelChoice
from gptcompact.config.checks import window_size
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Opened, Output
from gptcompact.log import reader
from gptcompact.log.conversation import Conversation
from gptcompact.log.folder import Folder, MemoryFolder, copy_files
from gptcompact.log.forks import rewind
from gptcompact.log.records import Position, position
from gptcompact.log.store import Store
from gptcompact.messages import Message
from gptcompact.session import Session
from gptcompact.session.choice import choose
from gptcompact.session.lifecycle import blank, connect_to, enter, switch, use_model
from gptcompact.session.meter import window_of

_MOST_LISTED = 15


def copy(store: Store, source: Folder, origin: str, name: str, save: bool) -> Conversation:
    """A copy that has its own files, and knows where it came from."""
    if save:
        conversation = store.save(source, name, stem=f"{origin[:50]}-fork" if origin else "chat")
    else:
        conversation = Conversation(name, copy_files(source, MemoryFolder()))
    conversation.fork("fork", conversation.messages, replace(conversation.state, origin=origin))
    return conversation


def fork(session: Session, rest: str) -> Notice:
    words = rest.replace("--at=", "--at ").split()
    at = None
    if len(words) >= 2 and words[-2] == "--at":
        *words, _, message_id = words
        at = _end_of_step(session.conversation, message_id)
    elif len(words) == 3 and words[0] == "--at":
        return fork(session, f"{words[2]} --at {words[1]}")
    if len(words) > 1 or "--at" in words:
        raise UsageFailure("Usage: /fork [name] [--at ID], with a name of one word.")
    session.settle()
    old = session.conversation
    new = copy(session.store, old.folder, old.name, "".join(words), session.settings.save)
    if at:
        rewind(new, at, "undo")
    switch(session, new)
    return Notice(f"Forked to {new.name or 'a copy'}" + (f" from {old.name}." if old.name else "."))


def _end_of_step(conversation: Conversation, message_id: str) -> Position:
    """A copy as of a message includes what belongs with it: tool results, or attachments."""
    if not (chosen := reader.find(conversation.folder, conversation.state, message_id)):
        raise Failure(f"No message has the id {message_id}. /recall and /export show the ids.")

    def belongs(message: Message) -> bool:
        is_attached = message.kind == "material" and not command_of(message)
        return is_attached if chosen.role == "user" else message.role == "tool"

    at = position(message_id)
    later = (m for m in reader.read_log(conversation.folder, at[0]).messages if position(m.id) > at)
    return max((position(m.id) for m in takewhile(belongs, later)), default=at)


def new(session: Session, name: str) -> Notice:
    if name and session.store.exists(name):
        raise Failure(f"A conversation named {name!r} exists already. Use /resume {name}.")
    switch(session, blank(), session.instructions)
    if name and session.settings.save:
        session.conversation = session.store.save(session.conversation.folder, name)
    return Notice(f"Started {name or 'a new conversation'}.")


def resume(session: Session, name: str) -> Output | Notice | None:
    if not name:
        return _list_recent(session.store)
    if name == session.conversation.name:
        return Notice(f"This is {name}.")
    conversation = open_stored(session.store, name, session.settings.save)
    try:
        # Its own model, or a talk with a local one could reach a provider unasked.
        choice = conversation.state.model
        if choice.name and choice != session.model.choice:
            use_model(session, connect_to(session, choice))
    except BaseException:
        conversation.close()
        raise
    switch(session, conversation)
    session.emit(Opened(name))
    return None


def _list_recent(store: Store) -> Output:
    from shutil import get_terminal_size

    entries = store.entries()
    if not entries:
        return Output("Nothing is stored yet.")
    listed = show_openings(store, entries[:_MOST_LISTED], get_terminal_size().columns)
    older = len(entries[_MOST_LISTED:])
    more = f" `gptcompact list` shows {older:,} more." if older else ""
    return Output(f"{listed}\n/resume NAME opens one.{more}")


def open_stored(store: Store, name: str, save: bool) -> Conversation:
    return (
        store.open(name)
        if save
        else Conversation(name, copy_files(store.folder(name), MemoryFolder()))
    )


def model(session: Session, rest: str) -> Output | Notice:
    if not rest:
        return Output(f"{session.model.label}, window {window_of(session):,}")
    words = rest.replace("--context-window", "").replace("=", " ").split()
    if len(words) not in (1, 2):
        raise UsageFailure("Usage: /model [name] [window]")
    name, *window = words
    if not window and re.fullmatch(r"[\d.,]+[km]?", name, re.IGNORECASE):
        name, window = session.model.choice.name, [name]
    try:
        wanted = ModelChoice(name, context_window=window_size(window[0]) if window else None)
    except ValueError as error:
        raise UsageFailure(f"/model: {error}") from None
    chosen = connect_to(session, choose(wanted, session.model.choice, session.settings))
    chosen.limits(session.emit)  # A model that cannot start must not replace one that works.
    host = f" at {chosen.address}" if chosen.address not in ("", session.model.address) else ""
    use_model(session, chosen)
    session.conversation.update(learnt_window=None)
    enter(session)
    return Notice(f"Now {chosen.label}{host}, window {window_of(session):,}.")
