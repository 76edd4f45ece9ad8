"""The JSON of a tool call or its result, as plain lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gptcompact.messages import Json, ToolCall
from gptcompact.text import one_line

PATH_KEY = re.compile(r"\w*(?:Path|File)|(?i:(?:\w*_)?(?:(?:file_?)?path|file(?:_?name)?))")
SHORT_CHARS = 200
DEEPEST = 12
_MOST_ITEMS, _ITEM_CHARS = 12, 24  # Of a list that counts as short.
_LABEL_CHARS = 60


def fields_of(call: ToolCall) -> Json:
    parsed = loads(call.arguments)
    return parsed if isinstance(parsed, dict) else {"input": call.arguments}


def loads(text: str) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def leaves(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item, depth + 1) if depth < DEEPEST else ()
    else:
        yield str(value)


def spelled(value: Any, label: str = "", depth: int = 0) -> Iterator[str]:
    """A line for the short fields of each object, and the lines of each longer text."""
    if not isinstance(value, dict | list):
        yield from str(value).splitlines()
    elif depth < DEEPEST and isinstance(value, list):
        for item in value:
            yield from spelled(item, label, depth + 1)
    elif depth < DEEPEST and isinstance(value, dict):
        if short := {key: item for key, item in value.items() if is_short(item)}:
            yield label + _assignments(short)
        for key in (key for key in value if key not in short):
            yield from spelled(value[key], f"{one_line(key, _LABEL_CHARS)}: ", depth + 1)


def _assignments(fields: Json) -> str:
    return " ".join(" ".join(f"{key}={value}".splitlines()) for key, value in fields.items())


def is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= SHORT_CHARS and "\n" not in value
    if isinstance(value, list):
        flat = len(value) <= _MOST_ITEMS and not any(
            isinstance(item, dict | list) for item in value
        )
        return flat and all(is_short(item) and len(str(item)) < _ITEM_CHARS for item in value)
    return not isinstance(value, dict)
