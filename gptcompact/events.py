"""What the program tells its listeners, and the one thing it asks them.

Text in an event comes from users, models and tools: a listener makes it printable.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gptcompact.messages import Json, Message, ToolCall

Status = Literal["done", "completed", "incomplete", "failed", "interrupted"]


@dataclass(frozen=True)
class StepStart:
    """A request is on its way to the model."""


@dataclass(frozen=True)
class TextDelta:
    """A piece of the reply, as it streams in."""

    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    """A piece of the model's thoughts."""

    text: str


@dataclass(frozen=True)
class Retry:
    """The request failed and will be sent again. The deltas of this step so far are void."""

    reason: str
    delay: float

    @property
    def text(self) -> str:
        wait = f" in {self.delay:.1f} s" if self.delay else ""
        return f"Retrying{wait}: {self.reason}"


@dataclass(frozen=True)
class Reply:
    """A reply is on disk. `message.failed` marks one that was cut short."""

    message: Message


@dataclass(frozen=True)
class ToolStart:
    """A tool is about to run."""

    call: ToolCall
    label: str  # The main argument: the command, the path or the query.


@dataclass(frozen=True)
class CommandOutput:
    """Whole lines that a running command has just printed, with secrets taken out."""

    text: str


@dataclass(frozen=True)
class ToolEnd:
    """A tool's result is on disk."""

    call: ToolCall
    message: Message
    diff: str = ""  # What a write or an edit changed, as a unified diff.


@dataclass(frozen=True)
class Progress:
    """Something takes a while. The next event of any kind ends it."""

    text: str


@dataclass(frozen=True)
class Notice:
    """A line for the user, which is no part of an answer."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


@dataclass(frozen=True)
class Compaction:
    """A compacted context is on disk. `text` says all of this for people."""

    reason: str
    strategy: str
    tokens_before: int
    tokens_after: int
    text: str


@dataclass(frozen=True)
class Output:
    """What a command was asked to print; `data` is the same for programs."""

    text: str
    data: Json | None = None


@dataclass(frozen=True)
class Opened:
    """The session moved to another stored conversation, whose last turns are worth showing."""

    conversation: str


@dataclass(frozen=True)
class TurnEnd:
    """`text` is the answer, the summary given to `complete`, or the cause of the stop."""

    status: Status
    text: str = ""


Event = (
    StepStart
    | TextDelta
    | ReasoningDelta
    | Retry
    | Reply
    | ToolStart
    | CommandOutput
    | ToolEnd
    | Progress
    | Notice
    | Compaction
    | Output
    | Opened
    | TurnEnd
)
Emit = Callable[[Event], None]


@dataclass(frozen=True)
class Question:
    """A request for the user's consent. `detail` must be shown whole."""

    title: str
    detail: str = ""
    syntax: Literal["text", "shell", "diff"] = "text"
    scope: str = ""  # What "always" would allow for this conversation; empty if it is no option.
    keepable: bool = False  # The scope can also be allowed for good in this project.
    flag: str = "--yes"  # What would allow it when nobody can be asked.


@dataclass(frozen=True)
class Refusal:
    """The answer no, or the lack of anyone to answer."""

    reason: str = ""  # In the user's words.
    unasked: bool = False  # Nobody could be asked.


Answer = Literal["yes", "always", "project"] | Refusal
Ask = Callable[[Question], Answer]
