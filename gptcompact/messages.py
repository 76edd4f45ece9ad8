"""The one shape of a message, shared by logs, providers and compaction."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from gptcompact.entries import Record

Json = dict[str, Any]
MESSAGE_ID = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}")  # A log and a line in it.
_LONGEST_TOOL_NAME = 64
MOST_COUNTED = 10**15  # Of any stored count or cost, so that sums and ratios of them stay finite.
Natural = Annotated[int, Meta(ge=0, le=MOST_COUNTED)]
Role = Literal["system", "user", "assistant", "tool"]

# What a message in the user's role really is. Other roles are always "said".
Kind = Literal[
    "said",  # The user's own words.
    "material",  # Piped input, an attached file, or the output of a `!command`.
    "pin",  # Text that the user pinned.
    "note",  # The program steers the model: a nudge, a failed check, notes on a long input.
    "hint",  # Useful for the moment and no part of the history: context status, recalled passages.
    "record",  # What a compaction wrote in place of older messages.
]
TodoStatus = Literal["pending", "in_progress", "paused", "completed"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str  # As the model wrote it, so not always valid JSON.


@dataclass(frozen=True, slots=True)
class Reasoning:
    """What a provider wants back with a reply. Only that provider's code looks inside."""

    provider: str
    model: str
    data: Any
    tokens: Natural = 0  # The room it takes when it is sent back.
    stale: bool = False  # The context before it has been edited since, which voids a signature.


@dataclass(frozen=True, slots=True)
class Facts:
    """What produced a tool result or an attachment, so that none of it is guessed from the text."""

    action: Literal["run", "read", "change", "call", "skill", "recall"]
    command: str = ""
    exit_code: int | None = None  # None if the command was stopped, or still runs.
    path: str = ""  # Absolute, with links resolved.
    lines: tuple[Natural, Natural] | None = None  # The first and last that were shown or changed.
    digest: str = ""  # Of the file's bytes afterwards. Only our own file tools set it.
    whole: bool = False  # The model knows all of those bytes.
    reason: str = ""  # What the user said in refusing the call.


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a conversation."""

    role: Role
    content: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # The call that a tool message answers.
    kind: Kind = "said"
    images: tuple[str, ...] = ()  # URLs, usually `data:`.
    reasoning: Reasoning | None = None
    failed: bool = False  # A tool call that went wrong, or a reply that was cut short.
    id: str = ""  # Log and line of the original, such as "3.17". Copies keep it.
    tokens: Natural = 0  # 0 until counted. Reset it when the content changes.
    blob: bool = False  # `content` is shortened; the whole text is in a file beside the logs.
    facts: Facts | None = None
    record: Record | None = None  # What the text of a record says, as data.
    mid_turn: bool = False  # The user entered it during a turn, and it belongs to that turn.

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and self.kind == "said"

    @property
    def opens_turn(self) -> bool:
        return self.is_prompt and not self.mid_turn


@dataclass(frozen=True, slots=True)
class Todo:
    """An item of the model's task list."""

    text: str
    status: TodoStatus = "pending"

    @property
    def is_open(self) -> bool:
        return self.status != "completed"


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """What a model is told of a tool."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # JSON Schema.


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens and the cost of one request, or of several."""

    input: int = 0  # Includes `cached`.
    cached: int = 0
    output: int = 0  # Includes reasoning.
    cost: float | None = None  # US dollars; None when the price is unknown.

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input + other.input,
            self.cached + other.cached,
            self.output + other.output,
            sum(costs) if costs else None,
        )


def valid_tool_name(name: str) -> str:
    """In the letters and the length that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name[:_LONGEST_TOOL_NAME])


def position(message_id: str) -> tuple[int, int]:
    """The log and the line that an id names. A message with no id comes before all others."""
    log, _, line = message_id.partition(".")
    return int(log or 0), int(line or 0)


def steps(messages: Iterable[Message]) -> list[list[Message]]:
    """Group each message with the tool results that follow it. A cut never splits a group."""
    groups: list[list[Message]] = []
    for message in messages:
        if message.role == "tool" and groups:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def ends_turn(step: Sequence[Message], following: Sequence[Message] = ()) -> bool:
    """Whether it is the assistant's last word: an answer, or a call of `complete`.

    A note right after it, such as a failed check, sends the model back to work.
    """
    if following and following[0].kind == "note":
        return False
    reply, *results = step
    completes = any(call.name == "complete" for call in reply.calls)
    sound = not any(result.failed for result in results)
    return reply.role == "assistant" and (not reply.calls or (completes and sound))
