"""One table of commands drives dispatch, `/help`, completion and the reference page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from gptcompact.events import Notice, Output
from gptcompact.messages import Message
from gptcompact.session import Session


@dataclass(frozen=True)
class Send:
    """Run a turn with these messages."""

    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Exit:
    """Leave the program."""


Outcome = Output | Notice | Send | Exit | None


@dataclass(frozen=True)
class Command:
    """A slash command."""

    name: str  # With its slash.
    arguments: str
    help: str
    run: Callable[[Session, str], Outcome]  # Gets the rest of the line.
    most_words: int | None = None
    # It touches only the conversation, so it may run from piped text; "bare": without arguments.
    piped: bool | Literal["bare"] = False
    complete: Callable[[Session], Iterable[str]] = lambda session: ()
    is_prompt: bool = False  # It adds to a prompt, so several lines and attachments may follow it.

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".rstrip()

    def accepts(self, rest: str) -> bool:
        return "\0" not in rest and (
            self.most_words is None or len(rest.split()) <= self.most_words
        )

    def fits_a_pipe(self, rest: str) -> bool:
        return not rest if self.piped == "bare" else bool(self.piped) and self.accepts(rest)


Commands = dict[str, Command]
