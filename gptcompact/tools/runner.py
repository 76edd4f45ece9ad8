"""Run the calls of one reply, and store a result for each."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gptcompact import record
from gptcompact.errors import explain
from gptcompact.events import ToolEnd, ToolStart
from gptcompact.messages import Json, Message, ToolCall
from gptcompact.points import PreToolUse, Veto, texts
from gptcompact.session import Session
from gptcompact.session.lifecycle import INTERRUPTED
from gptcompact.session.meter import output_room
from gptcompact.tokens import upper_bound
from gptcompact.tools.registry import Interrupted, Result, ToolError, ToolUse, arguments_of

_TYPES: dict[str, type] = {"string": str, "integer": int, "array": list, "object": dict}


def run_calls(session: Session, calls: tuple[ToolCall, ...]) -> tuple[Message, ...]:
    return tuple(_run_call(session, call, output_room(session, len(calls))) for call in calls)


def add_output(session: Session, message: Message, room: int) -> Message:
    """Store output: whole on disk, and in the context as much as its room allows."""
    whole = session.keys.redact(message.content)  # First, or a cut could hide a key from it.
    if upper_bound(whole) <= room:
        return session.add(message)
    session.save("chat")
    short = record.shorten(whole, room, session.tokenizer.counter(), session.conversation.next_id)
    return session.add(replace(message, content=short), None if short == whole else whole)


def _run_call(session: Session, call: ToolCall, room: int) -> Message:
    def finish(result: Result) -> Message:
        reply = Message("tool", result.text or "(no output)", call_id=call.id, failed=result.failed)
        reply = replace(reply, images=result.images, facts=result.facts)
        message = add_output(session, reply, room)
        session.emit(ToolEnd(call, message, result.diff))
        return message

    session.emit(ToolStart(call, _label(call)))
    try:
        return finish(_result(session, call, room))
    except Interrupted as interrupt:
        finish(Result(f"{interrupt.output}\n{INTERRUPTED}".lstrip(), failed=True))
        raise interrupt.cause from None


def _result(session: Session, call: ToolCall, room: int) -> Result:
    try:
        tool = session.offered.get(call.name)
        if tool is None:
            raise ToolError(
                f"There is no tool {call.name!r}. ToolUse: {', '.join(session.offered)}."
            )
        arguments = _checked(arguments_of(call), tool.spec.parameters)
        if vetoes := texts(session.fire(PreToolUse(call)), Veto):
            raise ToolError(f"Blocked by a hook: {vetoes[0]}")
        result = tool.run(ToolUse(session, arguments, room))
    except Exception as error:  # Also a plugin's fault, or a path that the system cannot express.
        return Result(explain(error), failed=True)
    return result if isinstance(result, Result) else Result(str(result))


def _checked(arguments: Json, schema: Mapping[str, Any]) -> Json:
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        raise ToolError(f"Missing argument: {', '.join(missing)}.")
    for name, value in arguments.items():
        kind = str(schema.get("properties", {}).get(name, {}).get("type"))
        if kind == "integer" and isinstance(value, str) and value.isdecimal():
            arguments[name] = int(value)  # Small models quote their numbers.
        elif not isinstance(value, _TYPES.get(kind, object)):
            raise ToolError(f"The argument {name} must be of type {kind}.")
    return arguments


def _label(call: ToolCall) -> str:
    with suppress(ToolError):
        arguments = arguments_of(call)
        values = [arguments.get("path"), *arguments.values()]
        return next((value for value in values if isinstance(value, str)), "")
    return ""
