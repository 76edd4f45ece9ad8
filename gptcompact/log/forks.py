"""The forks that bring back an earlier context."""

from collections.abc import Iterable
from dataclasses import replace

from gptcompact.errors import Failure
from gptcompact.log.conversation import Conversation
from gptcompact.log.reader import history, read_header, read_log
from gptcompact.log.records import Position
from gptcompact.messages import Message


def rewind(conversation: Conversation, last: Position, reason: str) -> None:
    """Go back to the context as it was at that line. Pins, the model and costs stay as they are."""
    now, then = conversation.log, read_log(conversation.folder, *last)
    state = replace(
        now.state,
        todos=then.state.todos,
        compactions=then.state.compactions,
        last_compaction=then.state.last_compaction,
        restored=then.state.restored,
        undone=(*now.state.undone, ((last[0], last[1] + 1), (now.number, now.lines))),
    )
    messages = _under_present_system(conversation, then.messages)
    while messages[-1].kind == "hint":
        messages.pop()
    conversation.fork(reason, messages, state, parent=last)


def undo_compaction(conversation: Conversation) -> None:
    """Take back the last compaction, and keep the turns since."""
    folder, state = conversation.folder, conversation.state
    if not state.compactions:
        raise Failure("There is no compaction to undo.")
    last = state.last_compaction
    parent = read_header(folder, last).parent
    if parent is None:
        raise Failure(f"Log {last} of {folder.path} names no parent, so it cannot be undone.")
    present = {m.id: m for m in conversation.messages}  # An input read in parts stays short.
    since = (present.get(message.id, message) for message in history(folder, state, last))
    then = read_log(folder, *parent)
    messages = [*then.messages, *since]
    state = replace(
        state,
        compactions=then.state.compactions,
        last_compaction=then.state.last_compaction,
        restored=True,
    )
    conversation.fork("restore", _under_present_system(conversation, stale(messages)), state)


def stale(messages: Iterable[Message]) -> list[Message]:
    """Mark all reasoning as made under another context."""
    return [
        replace(m, reasoning=replace(m.reasoning, stale=True)) if m.reasoning else m
        for m in messages
    ]


def _under_present_system(conversation: Conversation, messages: list[Message]) -> list[Message]:
    system, rest = conversation.messages[0], [m for m in messages if m.role != "system"]
    same = messages and messages[0].content == system.content
    return [system, *(rest if same else stale(rest))]
