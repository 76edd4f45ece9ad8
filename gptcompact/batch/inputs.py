"""Where the entries of a run come from: the argument, standard input, or a script."""

import select
import sys
from collections.abc import Iterator
from functools import partial
from typing import IO

from gptcompact.batch.plain import say
from gptcompact.commands.dispatch import UserInput, split_piped
from gptcompact.commands.registry import Commands
from gptcompact.errors import Failure
from gptcompact.files import MOST_INPUT_BYTES, read_text
from gptcompact.text import decode, is_binary

_MOMENT_SECONDS = 1.5


def has_piped_input() -> bool:
    return not sys.stdin.isatty()


def is_input_waiting() -> bool:
    ready = has_piped_input() and select.select([sys.stdin], [], [], 0)[0]
    return bool(ready and sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def opening_entries(prompt: str, commands: Commands) -> list[UserInput]:
    piped = _read_stdin() if has_piped_input() else ""
    if prompt.strip():
        return [UserInput(prompt, "argument", piped if piped.strip() else "")]
    return [entry for entry in split_piped(piped, commands) if entry.text.strip()]


def script_entries(file: IO[bytes]) -> Iterator[UserInput]:
    """Each line as it arrives."""
    for number, line in enumerate(iter(partial(file.readline, MOST_INPUT_BYTES), b""), 1):
        if is_binary(line) or len(line) == MOST_INPUT_BYTES:
            raise Failure(
                f"Line {number} of the script is binary or too long. Save it as UTF-8 text."
            )
        yield UserInput(decode(line).rstrip("\r\n"), "script")


def _read_stdin() -> str:
    if not select.select([sys.stdin], [], [], _MOMENT_SECONDS)[0]:
        say("Waiting for standard input to end. If none is coming, add </dev/null to the command.")
    return read_text(sys.stdin.buffer, "Standard input")
