"""The lines of a log and their JSON. docs/log-format.md describes the same for readers."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, ValidationError, convert

from gptcompact.config import ModelChoice
from gptcompact.entries import Rule
from gptcompact.messages import MOST_COUNTED, Json, Message, Natural, Todo, Usage
from gptcompact.messages import position as position

T = TypeVar("T")
FORMAT = 2
MAX_DEPTH = 100  # Of a provider's reasoning data, the one part that has no fixed shape.
MESSAGE_ID = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}")
COMPACTIONS = ("manual", "threshold", "overflow", "model")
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
    reason: str
    time: str
    state: State
    parent: Position | None = None
    tokens_before: Natural = 0
    tokens_after: Natural = 0
    undos: Natural = 0  # How many ranges of the undone file hold.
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

_MESSAGE_DEFAULTS = {item.name: item.default for item in fields(Message)}


class NewerFormat(ValueError):
    pass


def to_line(record: LogLine) -> bytes:
    return _encode(_to_json(record)) + b"\n"


def undone_json(undone: tuple[IdRange, ...]) -> bytes:
    return msgspec.json.encode(undone)


def undone_from(data: bytes) -> tuple[IdRange, ...]:
    return msgspec.json.decode(data, type=tuple[IdRange, ...])


def _encode(data: Any) -> bytes:
    text = json.dumps(data, ensure_ascii=False, default=_plain)
    return text.encode("utf-8", "replace")  # A lone surrogate has no UTF-8.


def _decode(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:  # It refuses a BOM, NaN and a lone surrogate, which we mend.
        return json.loads(_encode(json.loads(line.removeprefix(BOM_UTF8).decode())))


def _plain(value: Any) -> Json:
    return {item.name: getattr(value, item.name) for item in fields(value)}


def _to_json(record: LogLine) -> Json:
    match record:
        case Header():
            return {"type": "header", "format": record.format, **vars(record)}
        case StateChange(values):
            return {"type": "state", **values}
        case Charge(purpose, usage, reported):
            return {"type": "usage", "purpose": purpose, "reported": reported, **_plain(usage)}
        case _:
            pairs = ((name, getattr(record, name)) for name in _MESSAGE_DEFAULTS)
            return {"type": "message"} | {k: v for k, v in pairs if v != _MESSAGE_DEFAULTS[k]}


def from_line(line: bytes) -> LogLine:
    """Raises ValueError for anything that is not a whole, well-typed record."""
    try:
        data = _decode(line)
        return _READERS[data.pop("type")](data)
    except (ValidationError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not a log record") from error


def _built(data: Json, kind: type[T]) -> T:
    """Check the data against the dataclass. msgspec alone would pass over a misspelt key."""
    if unknown := data.keys() - vars(kind)["__dataclass_fields__"].keys():
        raise ValueError(f"unknown field {min(unknown)}")
    return convert(data, kind)


def _message(data: Json) -> Message:
    message = _built(data, Message)
    if not MESSAGE_ID.fullmatch(message.id):
        raise ValueError("no id")
    if message.reasoning and not is_shallow(message.reasoning.data):
        raise ValueError("nested too deeply")
    return message


def is_shallow(value: Any, levels: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(is_shallow(item, levels - 1) for item in items)


def _charge(data: Json) -> Charge:
    purpose, reported = data.pop("purpose"), data.pop("reported")
    charge = _built({"purpose": purpose, "reported": reported, "usage": data}, Charge)
    return replace(charge, usage=_plausible(charge.usage))


def _plausible(usage: Usage) -> Usage:
    """These come from providers, whose absurd figures must not make a log unreadable."""
    if all(
        0 <= n <= MOST_COUNTED for n in (usage.input, usage.cached, usage.output, usage.cost or 0)
    ):
        return usage
    counts: Json = {
        name: min(max(value, 0), MOST_COUNTED)
        for name, value in _plain(usage).items()
        if name != "cost"
    }
    known = usage.cost is not None and 0 <= usage.cost <= MOST_COUNTED
    return Usage(**counts, cost=usage.cost if known else None)


def _state(data: Json) -> State:
    if isinstance(logs := data.get("compactions"), list):  # Format 1 lists them all.
        data |= {"compactions": len(logs), "last_compaction": max(logs, default=0)}
    state = _built(data, State)
    spent, on_summaries = _plausible(state.spent), _plausible(state.spent_on_summaries)
    if spent is state.spent and on_summaries is state.spent_on_summaries:
        return state
    return replace(state, spent=spent, spent_on_summaries=on_summaries)


def _change(data: Json) -> StateChange:
    state = _state(data)
    return StateChange({name: getattr(state, name) for name in data})


def _header(data: Json) -> Header:
    version = convert(data["format"], int)
    if version > FORMAT:
        raise NewerFormat(f"it has format {version}, and this release reads up to {FORMAT}")
    return _built(data | {"state": _state(data["state"])}, Header)


_READERS: dict[str, Callable[[Json], LogLine]] = {
    "header": _header,
    "message": _message,
    "state": _change,
    "usage": _charge,
}
