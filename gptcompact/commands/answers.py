"""The last answer of a conversation, for `/copy` and `/pin last`."""

from contextlib import suppress

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.log.conversation import Conversation
from gptcompact.log.reader import history_backwards
from gptcompact.messages import Message
from gptcompact.session import Session
from gptcompact.tools.registry import ToolError, arguments_of


def last_answer(conversation: Conversation) -> str:
    """Whole, even if a compaction has shortened it since. Empty if there is none."""
    history = history_backwards(conversation.folder, conversation.state)
    answers = (_answer_in(message) for message in history if message.role == "assistant")
    return next(filter(None, (answer.strip("\n").rstrip() for answer in answers)), "")


def _answer_in(reply: Message) -> str:
    """Its text, or else the summary that it gave to `complete`."""
    for call in reply.calls:
        if call.name == "complete" and not reply.content.strip():
            with suppress(ToolError):
                return str(arguments_of(call).get("summary", ""))
    return reply.content


def _copy(session: Session, rest: str) -> None:
    """The REPL, which has a terminal to copy through, puts its own function here."""
    raise UsageFailure("/copy works only in the REPL. Pipe the output to your clipboard's command.")


COPY = Command("/copy", "", "Copy the last answer to the clipboard", _copy, most_words=0)
