"""`/fork`, `/new`, `/resume` and `/tree`: moving between conversations."""

from itertools import takewhile

from gptcompact.commands.attach import command_of
from gptcompact.commands.registry import Command
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Opened, Output
from gptcompact.log import reader
from gptcompact.log.conversation import Conversation
from gptcompact.log.copies import forked_copy, open_stored
from gptcompact.log.forks import rewind
from gptcompact.log.records import Position
from gptcompact.log.store import Store
from gptcompact.messages import Message, position
from gptcompact.session import Session
from gptcompact.session.lifecycle import (
    blank_conversation,
    connect_to,
    switch_conversation,
    use_model,
)
from gptcompact.views.listing import show_openings
from gptcompact.views.tree import show_tree

_MOST_LISTED = 15


def _fork(session: Session, rest: str) -> Notice:
    words = rest.replace("--at=", "--at ").split()
    at = None
    if len(words) >= 2 and words[-2] == "--at":
        *words, _, message_id = words
        at = _end_of_step(session.conversation, message_id)
    elif len(words) == 3 and words[0] == "--at":
        return _fork(session, f"{words[2]} --at {words[1]}")
    if len(words) > 1 or "--at" in words:
        raise UsageFailure("Usage: /fork [name] [--at ID], with a name of one word.")
    session.settle()
    old = session.conversation
    _new = forked_copy(session.store, old.folder, old.name, "".join(words), session.settings.save)
    if at:
        rewind(_new, at, "undo")
    switch_conversation(session, _new)
    return Notice(
        f"Forked to {_new.name or 'a copy'}" + (f" from {old.name}." if old.name else ".")
    )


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


def _new(session: Session, name: str) -> Notice:
    if name and session.store.exists(name):
        raise Failure(f"A conversation named {name!r} exists already. Use /resume {name}.")
    switch_conversation(session, blank_conversation(), session.instructions)
    if name and session.settings.save:
        session.conversation = session.store.save(session.conversation.folder, name)
    return Notice(f"Started {name or 'a new conversation'}.")


def _resume(session: Session, name: str) -> Output | Notice | None:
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
    switch_conversation(session, conversation)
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


def _tree(session: Session, rest: str) -> Output:
    conversation = session.conversation
    return Output(show_tree(session.store.entries(), conversation.name, conversation.folder))


def _names(session: Session) -> list[str]:
    return [entry.name for entry in session.store.entries()]


FORK = Command(
    "/fork",
    "[name] [--at ID]",
    "Go on in a copy, now or as of a message",
    _fork,
    most_words=3,
    piped=True,
    complete=lambda _: ["--at"],
)


NEW = Command("/new", "[name]", "Start a new conversation", _new)


RESUME = Command(
    "/resume", "[name]", "Open a stored conversation, or list them", _resume, complete=_names
)


TREE = Command("/tree", "", "Draw the forks and compactions", _tree, most_words=0)
