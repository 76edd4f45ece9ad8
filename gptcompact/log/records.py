"""The kinds of line in a log. docs/log-format.md describes the same for readers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal, get_args

from msgspec import Meta

from gptcompact.config import ModelChoice
from gptcompact.entries import Rule
from gptcompact.messages import MESSAGE_ID, Json, Message, Natural, Todo, Usage
from gptcompact.points import Reason

FORMAT = 2
COMPACTIONS = get_args(Reason)  # The reasons of the logs that a compaction starts.
Position = tuple[Natural, Natural]  # Log and line.
IdRange = tuple[Position, Position]  # From and to, both included.
Purpose = Literal["chat", "summary", "reading"]


@dataclass(frozen=True)
class SkillLoad:
    """A skill's file, and the message that brought it into the conversation."""

    path: str
    id: Annotated[str, Meta(pattern=rf"\A{MESSAGE_ID.pattern}\Z")]


@dataclass(frozen=True)
class State:
    """What a conversation knows beside its messages."""

    cwd: str = ""
    model: ModelChoice = field(default_factory=ModelChoice)
    instructions: str = ""  # What `--system` added.
    origin: str = ""  # The conversation that `/fork` copied.
    pins: tuple[str, ...] = ()
    dropped_rules: tuple[Rule, ...] = ()  # By `/rules drop`.
    todos: tuple[Todo, ...] = ()
    skills: tuple[SkillLoad, ...] = ()
    undone: tuple[IdRange, ...] = ()  # Only for the newest log: see `reader.with_undone`.
    compactions: Natural = 0  # How many stand.
    last_compaction: Natural = 0  # The log that the last of them began.
    restored: bool = False  # A compaction was undone, so the next waits until it is needed.
    scale: Annotated[float, Meta(gt=0.01, lt=100)] = 1.0  # The provider's count over ours.
    window: Natural | None = None  # In effect at the last step.
    tools: Natural = 0  # The estimated size of the schemas offered at the last step.
    learnt_window: Natural | None = None  # From an overflow.
    spent: Usage = field(default_factory=Usage)
    spent_on_summaries: Usage = field(default_factory=Usage)

    def compacted(self, log: int) -> "State":
        """The state with which a compaction starts that log."""
        # Of a skill's loads, the first is the last to be undone, and the last gives its rank.
        firsts = {load.path: load for load in reversed(self.skills)}
        lasts = {load.path: load for load in self.skills}
        skills = tuple(s for s in self.skills if s in (firsts[s.path], lasts[s.path]))
        count = self.compactions + 1
        return replace(self, compactions=count, last_compaction=log, restored=False, skills=skills)

    @cached_property
    def undone_edges(self) -> list[Position]:
        """In order, where an undone stretch begins and where the history resumes, by turns."""
        edges: list[Position] = []
        for start, (log, line) in sorted(self.undone):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], (log, line + 1))
            elif start <= (log, line):
                edges += [start, (log, line + 1)]
        return edges


@dataclass(frozen=True)
class Header:
    """A log's first line: why it was started, from where, and with what state."""

    reason: str
    time: str
    state: State
    parent: Position | None = None
    tokens_before: Natural = 0
    tokens_after: Natural = 0
    undos: Natural = 0  # How many ranges of the undone file hold.
    digest: str = ""  # Of what was imported, so that it is not imported twice.
    format: int = FORMAT


@dataclass(frozen=True)
class StateChange:
    """New values for some fields of the state."""

    values: Json


@dataclass(frozen=True)
class Charge:
    """What one request used."""

    purpose: Purpose
    usage: Usage
    reported: bool = False  # Its input is the provider's count of the context up to this line.


LogLine = Header | Message | StateChange | Charge
