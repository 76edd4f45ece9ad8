"""The lines of a log to JSON and back, checked against their dataclasses."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

import msgspec
from msgspec import ValidationError, convert

from gptcompact.log.records import FORMAT, Charge, Header, IdRange, LogLine, State, StateChange
from gptcompact.messages import MESSAGE_ID, MOST_COUNTED, Json, Message, Usage

T = TypeVar("T")
_MOST_LEVELS = 100  # Of a provider's reasoning data, the one part that has no fixed shape.
_MESSAGE_DEFAULTS = {item.name: item.default for item in fields(Message)}


class NewerFormat(ValueError):
    """The log was written by a later release."""


def to_line(record: LogLine) -> bytes:
    return _encode(_to_json(record)) + b"\n"


def undone_json(undone: tuple[IdRange, ...]) -> bytes:
    return msgspec.json.encode(undone)


def undone_from(data: bytes) -> tuple[IdRange, ...]:
    return msgspec.json.decode(data, type=tuple[IdRange, ...])


def _encode(data: Any) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(data), indent=0)
    except UnicodeEncodeError:  # A lone surrogate has no UTF-8.
        return json.dumps(data, ensure_ascii=False, default=_plain).encode("utf-8", "replace")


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


def is_shallow(value: Any, levels: int = _MOST_LEVELS) -> bool:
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
