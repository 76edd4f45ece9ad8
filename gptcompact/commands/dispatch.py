"""Turn what the user entered into a command, a shell run or a turn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gptcompact.commands.attach import attachments, run_into_context
from gptcompact.commands.registry import Command, Commands, Exit, Outcome, Send
from gptcompact.errors import UsageFailure
from gptcompact.messages import Message
from gptcompact.session import Session
from gptcompact.session.spending import restart_steps
from gptcompact.text import suggestion
from gptcompact.turn import run_turn

EXITS = ("/exit", "/quit")
_COMMAND = re.compile(r"(/[A-Za-z][\w-]*)(?:[ \t]+(.*))?")
_OPENING = re.compile(r"\s*(/[\w-]+)(?!\S)")
_PIPED_LINE = re.compile(r"^/[A-Za-z].*$", re.MULTILINE)
_LONGEST_FILE_NAME = 200  # Asking for a longer one would raise.


@dataclass(frozen=True)
class UserInput:
    """A prompt or a command, and where it came from.

    Typed text may use `/`, `@` and `!`; an argument `/` and `@`; a script `/`; plain text nothing.
    """

    text: str
    source: Literal["typed", "argument", "script", "text"] = "typed"
    material: str = ""
    typed: str | None = None  # The text without its pastes, which may be anyone's words.
    images: tuple[str, ...] = ()  # They belong to the material.


def submit(session: Session, commands: Commands, entry: UserInput) -> bool:
    """Carry it out. False means that the user asked to leave."""
    if entry.source == "typed":
        restart_steps(session)  # For someone at the prompt, the limit on steps is for each entry.
    outcome = _interpret(session, commands, entry)
    if isinstance(outcome, Send):
        run_turn(session, outcome.messages)
    elif outcome and not isinstance(outcome, Exit):
        session.emit(outcome)
    return not isinstance(outcome, Exit)


def split_piped(text: str, commands: Commands) -> Iterator[UserInput]:
    """Piped text is a prompt, except for lines that are commands fit for a pipe."""
    start, end = 0, len(text.rstrip())
    for line in _PIPED_LINE.finditer(text):
        command, rest = _lookup(commands, line[0])
        if command and command.name in EXITS and line.end() < end:
            continue  # It is part of the text, as in a chat log: leaving would drop the rest.
        if command and command.fits_a_pipe(rest):
            yield _piped_prompt(text[start : line.start()], commands)
            yield UserInput(line[0], "script")
            start = line.end()
    yield _piped_prompt(text[start:], commands)


def _interpret(session: Session, commands: Commands, entry: UserInput) -> Outcome:
    text = entry.text
    if not text.strip():
        return None
    added = _saved_text(session, commands, text) if entry.source != "text" else ()
    if entry.source != "text" and not (entry.material or added):
        command, rest = _lookup(commands, text)
        if command and not command.accepts(rest):
            raise UsageFailure(f"Usage: {command.usage}")
        if command:
            return command.run(session, rest)
        _refuse_typo(commands, text)
    if entry.source == "typed" and _is_shell_command(text):
        return run_into_context(session, text[1:].strip())
    said, *attached = prompt_messages(session, entry)
    return Send((said, *added, *attached))


def looks_like_command(text: str) -> bool:
    """Whether typed text has the form of a `/command` or a `!command`."""
    return bool(_OPENING.match(text)) or _is_shell_command(text)


def _is_shell_command(text: str) -> bool:
    return text.startswith("!") and "\n" not in text.strip()


def prompt_messages(session: Session, entry: UserInput) -> tuple[Message, ...]:
    """The user's words, then what is attached to them."""
    text = entry.text
    messages = [Message("user", text)]
    if entry.source in ("typed", "argument"):
        messages += attachments(session, text, text if entry.typed is None else entry.typed)
    if entry.material:
        messages.append(Message("user", entry.material, kind="material", images=entry.images))
    return tuple(messages)


def _prompt_command(commands: Commands, text: str) -> tuple[Command | None, str]:
    """The skill or saved prompt that the text opens with, and all that follows its name."""
    found = _OPENING.match(text)
    command = commands.get(found[1].lower()) if found else None
    return (command, text[found.end() :]) if found and command and command.is_prompt else (None, "")


def _saved_text(session: Session, commands: Commands, text: str) -> tuple[Message, ...]:
    command, rest = _prompt_command(commands, text)
    outcome = command.run(session, rest.strip()) if command else None
    return outcome.messages if isinstance(outcome, Send) else ()


def _piped_prompt(text: str, commands: Commands) -> UserInput:
    command, _ = _prompt_command(commands, text)
    return UserInput(text.strip("\r\n"), "script" if command else "text")


def _lookup(commands: Commands, text: str) -> tuple[Command | None, str]:
    """Only a single line can be a command, so a paste never runs one."""
    found = _COMMAND.fullmatch(text.strip())
    return (commands.get(found[1].lower()), found[2] or "") if found else (None, "")


def _refuse_typo(commands: Commands, text: str) -> None:
    found = _COMMAND.fullmatch(text.strip())
    if not found or Path(found[1][:_LONGEST_FILE_NAME]).exists():
        return
    hint = suggestion(found[1], commands)
    if hint or not found[2]:
        raise UsageFailure(f"There is no command {found[1]}.{hint or ' /help lists them.'}")
