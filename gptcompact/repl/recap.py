"""The last few turns of a conversation, shortened, for someone who comes back to it."""

from contextlib import suppress

from gptcompact.errors import Failure
from gptcompact.log import reader
from gptcompact.log.conversation import Conversation
from gptcompact.messages import Message
from gptcompact.repl.markdown import Markdown
from gptcompact.repl.screen import DIM, Screen
from gptcompact.repl.views import show_entry
from gptcompact.text import one_line

_TURNS, _MOST_LINES, _MOST_CHARS = 3, 6, 300


def show_recap(screen: Screen, conversation: Conversation) -> None:
    """Each prompt with the start of its last answer."""
    turns: list[list[Message]] = [[]]
    for message in _recent_messages(conversation):
        if message.is_prompt:
            turns.append([message])
        elif message.role == "assistant" and message.content.strip():
            turns[-1] = [*(m for m in turns[-1] if m.is_prompt), message]
    for message in (message for turn in turns[-_TURNS:] for message in turn):
        if message.is_prompt:
            show_entry(screen, one_line(message.content, 2 * screen.width - 4))
        else:
            _show_start(screen, message)


def _recent_messages(conversation: Conversation) -> list[Message]:
    """The context, and if it has few turns, those that the last compaction archived."""
    context, state = conversation.messages, conversation.state
    before: list[Message] = []
    if state.compactions and sum(message.is_prompt for message in context) < _TURNS:
        with suppress(Failure):  # A damaged old log must not stand in the way of a resume.
            before = reader.read_log(conversation.folder, state.last_compaction - 1).messages
    by_id = {message.id: message for message in (*before, *context)}
    return [message for message in by_id.values() if not reader.is_undone(state, message.id)]


def _show_start(screen: Screen, message: Message) -> None:
    text = message.content.strip()
    start = "\n".join(text[:_MOST_CHARS].split("\n")[:_MOST_LINES])
    if start != text and len(start) == _MOST_CHARS:
        start = start.rpartition(" ")[0] or start
    screen.gap()
    markdown = Markdown(screen)
    markdown.feed(start)
    markdown.close()
    if start != text:
        screen.line(f"… /recall {message.id} shows the rest", DIM)
