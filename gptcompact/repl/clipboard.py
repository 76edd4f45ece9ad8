"""`/copy`: put the last answer on the clipboard of the computer that the user sits at."""

import os
import subprocess
from base64 import b64encode
from contextlib import suppress

from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.messages import Message
from gptcompact.repl.recap import recent_messages
from gptcompact.repl.screen import Screen
from gptcompact.session import Session
from gptcompact.text import plural, printable
from gptcompact.tools.registry import ToolError, arguments_of

_TMUX_SECONDS = 2


def copy_last_answer(screen: Screen, session: Session, rest: str) -> Notice:
    replies = (m for m in reversed(recent_messages(session.conversation)) if m.role == "assistant")
    text = next(filter(None, (_answer_in(reply).strip("\n").rstrip() for reply in replies)), "")
    if not text:
        raise Failure("There is no answer to copy yet.")
    text = printable(text)  # An escape code could end a paste early, and so run the rest.
    what = f"the last answer ({plural(len(text.splitlines()), 'line')})"
    if "SSH_CONNECTION" not in os.environ and _copy_here(text):
        return Notice(f"Copied {what}.")
    if screen.dumb:
        raise Failure("This terminal has no clipboard. /export writes the answer to a file.")
    _copy_through_terminal(screen, text)
    return Notice(f"Sent {what} to your terminal's clipboard. The terminal must allow OSC 52.")


def _answer_in(reply: Message) -> str:
    """Its text, or else the summary that it gave to `complete`."""
    for call in reply.calls:
        if call.name == "complete" and not reply.content.strip():
            with suppress(ToolError):
                return str(arguments_of(call).get("summary", ""))
    return reply.content


def _copy_here(text: str) -> bool:
    import pyperclip  # type: ignore[import-untyped]

    try:
        pyperclip.copy(text)
    except pyperclip.PyperclipException:
        return False
    return True


def _copy_through_terminal(screen: Screen, text: str) -> None:
    screen.send_codes(f"\x1b]52;c;{b64encode(text.encode()).decode()}\a")
    if os.environ.get("TMUX"):  # By default it ignores that code, and sends its own when asked.
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(command, input=text.encode(), capture_output=True, timeout=_TMUX_SECONDS)
