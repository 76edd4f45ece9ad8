"""Follow the plain intent of a call, and refuse whatever would have to be dropped or guessed."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gptcompact.messages import Json, ToolCall
from gptcompact.session.extensions import SessionTool
from gptcompact.tools.registry import ToolError, arguments_of

# What models learnt to call the same things elsewhere, in lower case and without underscores.
_TOOL_NAMES = {
    "shell": ("bash", "runcommand", "runshellcommand"),
    "read": ("readfile",),
    "write": ("writefile", "createfile"),
    "edit": ("editfile", "strreplace"),
    "todo": ("todos", "todowrite"),
}
_ARGUMENT_NAMES = {
    "path": ("filepath", "file", "filename"),
    "command": ("cmd",),
    "content": ("contents", "filetext"),
    "old": ("oldstring", "oldstr", "oldtext"),
    "new": ("newstring", "newstr", "newtext"),
    "all": ("replaceall",),
    "items": ("todos",),
}
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_OPEN_ENDED = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref")


def understood(call: ToolCall, tools: Mapping[str, SessionTool]) -> ToolCall:
    """The call with our names and types, so that hooks and the log see what will really run."""
    name = _meant(call.name.removeprefix("functions."), tools, _TOOL_NAMES)
    if name not in tools:
        return call
    call, properties = replace(call, name=name), tools[name].spec.parameters.get("properties", {})
    with suppress(ToolError):
        given = arguments_of(call)
        names = {key: _meant(key, properties, _ARGUMENT_NAMES) for key in given}
        meant = {names[key]: _typed(given[key], properties.get(names[key])) for key in given}
        if len(meant) == len(given) and json.dumps(meant) != json.dumps(given):
            return replace(call, arguments=json.dumps(meant, ensure_ascii=False))
    return call


def checked_arguments(call: ToolCall, schema: Mapping[str, Any]) -> Json:
    arguments, properties = arguments_of(call), schema.get("properties", {})
    is_closed = "properties" in schema and all(
        schema.get(key, False) is False for key in _OPEN_ENDED
    )
    if is_closed and (unknown := [name for name in arguments if name not in properties]):
        raise ToolError(
            f"Not run: {call.name} has no argument {', '.join(unknown)}. "
            f"It takes: {', '.join(properties) or 'none'}."
        )
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        raise ToolError(f"Missing argument: {', '.join(missing)}.")
    for name, value in arguments.items():
        kind = _kind(properties.get(name))
        if kind in _TYPES and type(value) not in _TYPES[kind]:
            raise ToolError(f"The argument {name} must be of type {kind}.")
    return arguments


def _meant(name: str, known: Collection[str], others: Mapping[str, tuple[str, ...]]) -> str:
    if name in known:
        return name
    plain = _plain(name)
    matches = [ours for ours in known if plain == _plain(ours) or plain in others.get(ours, ())]
    return matches[0] if len(matches) == 1 else name


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _kind(schema: Any) -> str:
    return str(schema.get("type")) if isinstance(schema, Mapping) else ""


def _typed(value: Any, schema: Any) -> Any:
    """Small models quote their numbers, and send a list as JSON text."""
    kind, meant = _kind(schema), value
    if kind == "string" or kind not in _TYPES:
        return value
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            meant = json.loads(value.lower() if kind == "boolean" else value)
    if kind == "integer" and isinstance(meant, float) and meant.is_integer():
        meant = int(meant)
    return meant if type(meant) in _TYPES[kind] else value
