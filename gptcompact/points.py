"""The points at which hooks run, and what a hook may answer."""

import json
from dataclasses import dataclass, replace
from typing import Literal

from gptcompact.events import Status
from gptcompact.messages import Json, Message, ToolCall

Reason = Literal["manual", "threshold", "overflow", "model"]


@dataclass(frozen=True)
class TurnStart:
    """These messages are about to be stored and answered."""

    messages: tuple[Message, ...]


@dataclass(frozen=True)
class BeforeStep:
    """The context is about to be sent. `step` counts from 0 in each turn."""

    step: int
    overflowed: bool = False  # The provider has just refused it as too large.


@dataclass(frozen=True)
class PreToolUse:
    """Takes Veto, Rewrite or AskUser."""

    call: ToolCall


@dataclass(frozen=True)
class AfterStep:
    """Takes Stop or Nudge. Without either, the turn ends at a reply that calls no tool."""

    reply: Message
    results: tuple[Message, ...]

    def succeeded(self, tool: str) -> ToolCall | None:
        pairs = zip(self.reply.calls, self.results, strict=True)
        return next((c for c, result in pairs if c.name == tool and not result.failed), None)


@dataclass(frozen=True)
class BeforeAnswer:
    """The turn is about to end with this answer. Takes Nudge, or Stop to replace it."""

    text: str


@dataclass(frozen=True)
class AfterTurn:
    """The turn has ended, well or not."""

    status: Status
    text: str


@dataclass(frozen=True)
class Compacting:
    """What the three points of a compaction have in common."""

    reason: Reason
    input_tokens: int
    context_limit: int


@dataclass(frozen=True)
class PreCompact(Compacting):
    """The summary is about to be asked for. Takes Veto or Advice."""


@dataclass(frozen=True)
class BeforeCompaction(Compacting):
    """The context is about to be replaced. Takes Veto or Summary."""


@dataclass(frozen=True)
class AfterCompaction(Compacting):
    """The compacted context is on disk."""

    summary: str
    tokens_after: int


@dataclass(frozen=True)
class SessionEnd:
    """The program is leaving this conversation."""


Point = (
    TurnStart
    | BeforeStep
    | PreToolUse
    | AfterStep
    | BeforeAnswer
    | AfterTurn
    | Compacting
    | SessionEnd
)


@dataclass(frozen=True)
class Veto:
    """Forbid the call or the compaction. `text` says why."""

    text: str


@dataclass(frozen=True)
class AskUser:
    """Run the call only if the user agrees. `text` says why they are asked."""

    text: str


@dataclass(frozen=True)
class Rewrite:
    """Run the call with these arguments instead. Later hooks see them."""

    arguments: Json
    ask: AskUser | None = None

    def apply(self, call: ToolCall) -> ToolCall:
        return replace(call, arguments=json.dumps(self.arguments, ensure_ascii=False))


@dataclass(frozen=True)
class Advice:
    """An addition to the summary instruction."""

    text: str


@dataclass(frozen=True)
class Summary:
    """Stands in for the model's summary."""

    text: str


@dataclass(frozen=True)
class Nudge:
    """Tell the model this, and take another step."""

    text: str


@dataclass(frozen=True)
class Stop:
    """End the turn with this as its answer."""

    text: str


Worded = Veto | AskUser | Advice | Summary | Nudge | Stop
Verdict = Worded | Rewrite


def texts(verdicts: list[Verdict], kind: type[Worded]) -> list[str]:
    return [verdict.text for verdict in verdicts if isinstance(verdict, kind)]
