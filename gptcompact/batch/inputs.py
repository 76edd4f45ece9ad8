"""Where the entries of a run come from: the argument, standard input, or a script."""

import select
import sys
from collections.abc import Iterator
from functools import partial
from typing import IO

from gptcompact.batch.streams import say
from gptcompact.commands.dispatch import UserInput, split_piped
from gptcompact.commands.registry import Commands
from gptcompact.documents import WEB_PAGE, decoded, read_document
from gptcompact.errors import Failure, UsageFailure
from gptcompact.files import MOST_INPUT_BYTES, read_limited
from gptcompact.images import image_url
from gptcompact.text import is_binary

_MOMENT_SECONDS = 1.5
_STDIN = "Standard input"


def has_piped_input() -> bool:
    return not sys.stdin.isatty()


def is_input_waiting() -> bool:
    ready = has_piped_input() and select.select([sys.stdin], [], [], 0)[0]
    return bool(ready and sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def opening_entries(prompt: str, commands: Commands) -> list[UserInput]:
    data = _read_stdin() if has_piped_input() else b""
    if url := image_url(data, _STDIN):
        if not prompt.strip():
            raise UsageFailure(f"{_STDIN} is an image. Give a prompt too, as an argument.")
        return [UserInput(prompt, "argument", "[Image from standard input]", images=(url,))]
    piped = read_document(data, _STDIN)
    if piped.remark:
        way = " For its HTML, attach it as @FILE:source." * (piped.converted_from == WEB_PAGE)
        say(f"Read standard input{piped.remark}.{way}")
    if prompt.strip():
        return [UserInput(prompt, "argument", piped.text if piped.text.strip() else "")]
    if piped.converted_from:  # Nobody wrote its lines as commands.
        return [UserInput(piped.text, "text")]
    return [entry for entry in split_piped(piped.text, commands) if entry.text.strip()]


def script_entries(file: IO[bytes]) -> Iterator[UserInput]:
    """Each line as it arrives."""
    for number, line in enumerate(iter(partial(file.readline, MOST_INPUT_BYTES), b""), 1):
        if is_binary(line) or len(line) == MOST_INPUT_BYTES:
            raise Failure(
                f"Line {number} of the script is binary or too long. Save it as UTF-8 text."
            )
        document = decoded(line, f"Line {number} of the script")
        if document.remark:
            say(f"Read line {number} of the script{document.remark}.")
        yield UserInput(document.text.rstrip("\r\n"), "script")


def _read_stdin() -> bytes:
    if not select.select([sys.stdin], [], [], _MOMENT_SECONDS)[0]:
        say("Waiting for standard input to end. If none is coming, add </dev/null to the command.")
    return read_limited(sys.stdin.buffer, _STDIN, MOST_INPUT_BYTES)
