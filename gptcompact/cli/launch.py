"""Choose the front end for `gptcompact chat`, and run it."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from gptcompact.batch import plain
from gptcompact.batch.inputs import (
    has_piped_input,
    is_input_waiting,
    opening_entries,
    script_entries,
)
from gptcompact.batch.json_lines import JsonLines
from gptcompact.batch.one_value import OneValue
from gptcompact.batch.streams import say
from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.commands.registry import Commands
from gptcompact.errors import UsageFailure
from gptcompact.events import Ask, Emit
from gptcompact.opening import open_session
from gptcompact.providers.sdk import defer_types
from gptcompact.session import Session


@dataclass(frozen=True)
class Flags:
    """What `gptcompact chat` was given."""

    prompt: str
    non_interactive: bool
    script: IO[bytes] | None
    as_json: bool
    session: Mapping[str, Any]  # The rest, which are arguments of `open_session`.


def launch(flags: Flags) -> None:
    defer_types()
    if flags.as_json:
        _run_json(flags)
    elif flags.session["schema"] is not None:
        listener = OneValue()
        _run_plain(flags, listener.emit)
        listener.finish()
    elif sys.stdout.isatty() and _may_prompt(flags) and not flags.script:
        _run_repl(flags)
    else:
        _run_plain(flags, plain.Plain().emit)


def _run_repl(flags: Flags) -> None:
    from gptcompact.repl import Terminal, run_repl

    terminal = Terminal()
    opening = open_session(terminal.emit, terminal.ask, interactive=True, **flags.session)
    with opening as (session, commands):
        run_repl(terminal, session, commands, opening_entries(flags.prompt, commands))


def _run_plain(flags: Flags, emit: Emit) -> None:
    with open_session(emit, _asker(flags), **flags.session) as (session, commands):
        _run_batch(flags, session, commands)


def _run_json(flags: Flags) -> None:
    listener, session = JsonLines(), None
    try:
        with open_session(listener.emit, _asker(flags), **flags.session) as (session, commands):
            _run_batch(flags, session, commands)
    except BaseException as error:
        listener.finish(session, error)
        raise
    listener.finish(session)


def _run_batch(flags: Flags, session: Session, commands: Commands) -> None:
    entries: Iterable[UserInput]
    if flags.script:
        if flags.script is not sys.stdin.buffer and is_input_waiting():
            say("Standard input is not read with --script FILE; tools can read files.")
        entries = chain([UserInput(flags.prompt, "argument")], script_entries(flags.script))
    elif not (entries := opening_entries(flags.prompt, commands)):
        how = "is empty" if has_piped_input() else "is a terminal, but the REPL cannot open here"
        raise UsageFailure(
            f"There is no prompt: standard input {how}. Give one as an argument, or pipe it in."
        )
    for entry in entries:
        if not submit(session, commands, entry):
            return


def _asker(flags: Flags) -> Ask:
    return plain.ask_on_terminal if sys.stderr.isatty() and _may_prompt(flags) else plain.refuse


def _may_prompt(flags: Flags) -> bool:
    if flags.non_interactive:
        return False
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return sys.stdin.isatty()
    return True
