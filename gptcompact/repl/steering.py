"""The hook that gives the model, at its next step, the lines entered during a turn."""

from dataclasses import replace

from gptcompact.commands.dispatch import prompt_messages
from gptcompact.errors import Failure, explain
from gptcompact.hooks.large_input import refuse_too_much
from gptcompact.points import BeforeStep, TurnStart
from gptcompact.repl.history import PromptHistory
from gptcompact.repl.terminal import Terminal
from gptcompact.session import Session


class Steering:
    """Adds the queued lines to the turn that is running."""

    def __init__(self, terminal: Terminal, history: PromptHistory) -> None:
        self._terminal = terminal
        self._history = history

    def before_step(self, session: Session, point: BeforeStep) -> None:
        while line := self._terminal.take_words():
            self._history.append_string(line)
            entry = self._terminal.typed.pastes.as_input(line)
            self._history.save(entry.text)
            try:
                messages = prompt_messages(session, entry)
                refuse_too_much(session, TurnStart(messages))
            except (Failure, OSError) as error:
                # The turn stops, as it may be going where this line told it not to.
                raise Failure(f"{explain(error)} Up brings your text back.") from error
            for message in messages:
                session.add(replace(message, mid_turn=True))
