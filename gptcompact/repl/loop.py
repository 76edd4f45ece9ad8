"""The REPL's loop: read a prompt or a command, carry it out, and read the next."""

import os
import shlex
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial

from gptcompact.commands.dispatch import EXITS, UserInput, submit
from gptcompact.commands.registry import Commands, Outcome
from gptcompact.errors import Terminated, explain
from gptcompact.events import Notice, Output
from gptcompact.points import BeforeStep
from gptcompact.repl import keys, views
from gptcompact.repl.clipboard import copy_last_answer
from gptcompact.repl.code import find_lexer
from gptcompact.repl.completion import Completions
from gptcompact.repl.history import PromptHistory
from gptcompact.repl.prompt import Prompt
from gptcompact.repl.recap import show_recap
from gptcompact.repl.screen import DIM, Screen
from gptcompact.repl.steering import Steering
from gptcompact.repl.terminal import Terminal
from gptcompact.repl.toolbar import toolbar_of
from gptcompact.session import Session
from gptcompact.text import printable
from gptcompact.views.layout import show_help

_GREETING = "/help lists the commands and keys. Ctrl-D leaves."
_MARK_PASTES, _STOP_MARKING = "\x1b[?2004h", "\x1b[?2004l"
# A signal may stop the prompt in mid-frame: erase that, and reset the style, wrapping and cursor.
_RESTORE = f"\r\x1b[J\x1b[0m\x1b[?7h\x1b[?25h{_STOP_MARKING}"
_OPENING_ROWS = 4  # Of a prompt that came as an argument or through a pipe.
_SWITCH_SECONDS = 0.0005


def run_repl(
    terminal: Terminal, session: Session, commands: Commands, opening: Sequence[UserInput]
) -> None:
    """`opening` is the argument or the piped input, which runs before the first prompt."""
    os.dup2(terminal.keyboard.fileno(), 0)  # A pipe has been read, and an editor needs the keys.
    _adapt(commands, terminal.screen)
    with terminal.keyboard.without_echo():
        try:
            _Repl(terminal, session, commands, opening).run()
        finally:
            _say_goodbye(terminal, session)


class _Repl:
    def __init__(
        self, terminal: Terminal, session: Session, commands: Commands, opening: Sequence[UserInput]
    ) -> None:
        self._terminal = terminal
        self._session = session
        self._commands = commands
        self._opening = deque(opening)
        self._history = PromptHistory(session)
        completions = Completions(session, commands)
        terminal.typed.draft.buffer.completer = completions
        self._prompt = Prompt(
            terminal.screen, terminal.keyboard, terminal.typed, self._history, completions
        )
        session.hooks.add_first(
            "steering", BeforeStep, Steering(terminal, self._history).before_step
        )
        preload = threading.Thread(target=_preload, args=(session,), daemon=True)
        self._preload_once = cache(preload.start)

    def run(self) -> None:
        if not self._opening:
            self._terminal.screen.say(_GREETING, DIM)
        self._terminal.recap_due = True
        while True:
            try:
                if not self._carry_out(self._next_entry()):
                    return
            except Terminated:
                raise
            except KeyboardInterrupt:  # Between entries there is nothing to stop.
                continue
            except EOFError:
                return

    def _next_entry(self) -> UserInput:
        terminal, session = self._terminal, self._session
        if terminal.recap_due:
            terminal.recap_due = False
            show_recap(terminal.screen, session.conversation)
        if self._opening:
            entry = self._opening.popleft()
            views.show_entry(
                terminal.screen, views.brief(entry.text, _OPENING_ROWS * terminal.screen.width)
            )
            return entry
        if terminal.typed.queue:
            line = terminal.typed.queue.popleft()
            self._history.append_string(line)
            views.show_entry(terminal.screen, line)
        else:
            line = self._prompt.read(toolbar_of(session), self._preload_once)
        return terminal.typed.pastes.as_input(line)

    def _carry_out(self, entry: UserInput) -> bool:
        """False means that the user asked to leave."""
        before = self._newest_id()
        try:
            with self._terminal.working(), _pastes_marked(self._terminal):
                return submit(self._session, self._commands, entry)
        except Terminated:
            raise
        except KeyboardInterrupt:
            self._terminal.typed.feed(self._terminal.keyboard.poll()[0])
            self._terminal.typed.hold_back()
            self._report(Notice("Interrupted.", "warning"))
        except Exception as error:  # A plugin's bug must not cost an unsaved conversation.
            refused = (
                entry.source == "typed" and entry.text[0] != "/" and self._newest_id() == before
            )
            self._report(
                Notice(f"{explain(error)}{' Up brings your text back.' * refused}", "error")
            )
        finally:
            if entry.source == "typed" and entry.text.strip() not in EXITS:
                self._history.save(entry.text)
        return True

    def _newest_id(self) -> str:
        """It changes once a prompt is stored."""
        return self._session.conversation.messages[-1].id

    def _report(self, notice: Notice) -> None:
        self._terminal.emit(notice)
        if self._opening:  # They may build on the one that failed.
            self._terminal.emit(Notice("The rest of the piped input was not run.", "warning"))
            self._opening.clear()


@contextmanager
def _pastes_marked(terminal: Terminal) -> Iterator[None]:
    """Have the terminal mark pastes during a turn, as the prompt does, so that none is sent."""
    try:
        terminal.screen.send_codes(_MARK_PASTES)
        yield
    finally:
        terminal.screen.send_codes(_STOP_MARKING)


def _adapt(commands: Commands, screen: Screen) -> None:
    """Add what needs a terminal. The table is changed in place, as it may grow during the run."""
    plain = commands["/help"]

    def run(session: Session, rest: str) -> Outcome:
        listed = plain.run(session, rest)
        rows = show_help(keys.HELP)
        return Output(f"{listed.text}\n\n{rows}") if isinstance(listed, Output) else listed

    commands["/help"] = replace(plain, run=run)
    commands["/copy"] = replace(commands["/copy"], run=partial(copy_last_answer, screen))


def _preload(session: Session) -> None:
    """Load what the first reply needs while its prompt is being typed."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)  # Each key needs the interpreter several times.
    with suppress(Exception):  # It fails again where it is needed, and is told there.
        session.model.warm()
        find_lexer("python")
        session.tokenizer.counter()
    sys.setswitchinterval(interval)


def _say_goodbye(terminal: Terminal, session: Session) -> None:
    screen, conversation = terminal.screen, session.conversation
    screen.end_line()
    screen.flush()
    screen.send_codes(_RESTORE)
    if conversation.folder.path:
        name = printable(shlex.quote(conversation.name))
        screen.line(f"{screen.paint('To continue:', DIM)} gptcompact chat --name {name}")
    screen.flush()
