"""`/copy`: put the last answer on the clipboard of the computer that the user sits at."""

import os
import subprocess
from base64 import b64encode
from contextlib import suppress

from gptcompact.commands.answers import last_answer
from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.repl.screen import Screen
from gptcompact.session import Session
from gptcompact.text import plural, printable

_TMUX_SECONDS = 2


def copy_last_answer(screen: Screen, session: Session, rest: str) -> Notice:
    if not (text := last_answer(session.conversation)):
        raise Failure("There is no answer to copy yet.")
    text = printable(text)  # An escape code could end a paste early, and so run the rest.
    what = f"the last answer ({plural(len(text.splitlines()), 'line')})"
    if "SSH_CONNECTION" not in os.environ and _copy_here(text):
        return Notice(f"Copied {what}.")
    if screen.dumb:
        raise Failure("This terminal has no clipboard. /export writes the answer to a file.")
    _copy_through_terminal(screen, text)
    return Notice(f"Sent {what} to your terminal's clipboard. The terminal must allow OSC 52.")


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
