"""Run the user's commands from config.toml as hooks."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gptcompact.config import HookCommand
from gptcompact.hooks.registry import report_broken
from gptcompact.messages import Json
from gptcompact.points import (
    Advice,
    AfterCompaction,
    AfterTurn,
    AskUser,
    BeforeCompaction,
    Compacting,
    Point,
    PreCompact,
    PreToolUse,
    Rewrite,
    SessionEnd,
    Summary,
    Verdict,
    Veto,
)
from gptcompact.running.to_end import run_to_end
from gptcompact.session import Session
from gptcompact.text import one_line, snake_case
from gptcompact.tools.registry import ToolError, arguments_of

POINTS: dict[str, type[Any]] = {
    "pre_compact": PreCompact,
    "before_compaction": BeforeCompaction,
    "after_compaction": AfterCompaction,
    "pre_tool_use": PreToolUse,
    "turn_end": AfterTurn,
    "session_end": SessionEnd,
}
MOST_ADVICE_CHARS = 4_000
_VETO_CODE = 2
_DECISIONS = ("decision", "permission_decision")
_REASONS = ("reason", "permission_decision_reason", "stop_reason")
_STEERED = (PreCompact, BeforeCompaction, PreToolUse)
_REASON_CHARS, _COMMAND_CHARS, _DECISION_CHARS = 500, 60, 40


@dataclass(frozen=True)
class ExternalHook:
    """A hook that runs a command, with the point as JSON on its standard input."""

    hook: HookCommand

    def __call__(self, session: Session, point: Point) -> Verdict | None:
        hook = self.hook
        payload = json.dumps(_common(session, hook) | _details(point)).encode()
        done = run_to_end(hook.command, session.cwd, os.environ, hook.timeout, stdin=payload)
        said = one_line(session.keys.redact(done.errors), _REASON_CHARS)
        if done.code == _VETO_CODE and isinstance(point, _STEERED):
            return Veto(_reason(said))
        if done.code == 0:
            try:
                return read_answer(point, session.keys.redact(done.output))
            except ValueError as error:
                problem = f"printed {error}"
        elif done.code is None:
            problem = f"was killed after {hook.timeout:g} s"
        else:
            problem = f"exited with {done.code}" + (f": {said}" if said else "")
        return report_broken(
            session,
            point,
            f"The {hook.event} hook `{one_line(hook.command, _COMMAND_CHARS)}` {problem}",
        )


def read_answer(point: Point, output: str) -> Verdict | None:
    """Raises ValueError for output that starts like JSON and makes no sense."""
    output = output.strip()
    if not isinstance(point, _STEERED):
        return None
    fields = _fields(output) if output.startswith("{") else {"additional_context": output}
    decisions = {_text(fields, name).lower() for name in _DECISIONS}
    reason = _reason(" ".join(_text(fields, name) for name in _REASONS))
    if decisions & {"block", "deny"} or fields.get("continue") is False:
        return Veto(reason)
    known = {"", "allow", "approve"} | ({"ask"} if isinstance(point, PreToolUse) else set())
    if unknown := decisions - known:
        raise ValueError(
            f"the decision {one_line(min(unknown), _DECISION_CHARS)!r}; use allow or deny"
        )
    if isinstance(point, PreToolUse):
        return _about_a_call(fields, AskUser(reason) if "ask" in decisions else None)
    if isinstance(point, PreCompact) and (text := _text(fields, "additional_context")):
        return Advice(text[:MOST_ADVICE_CHARS])
    if isinstance(point, BeforeCompaction) and (text := _text(fields, "summary")):
        return Summary(text)
    return None


def _about_a_call(fields: Json, ask: AskUser | None) -> Verdict | None:
    if (arguments := fields.get("updated_input")) is None:
        return ask
    if not isinstance(arguments, dict):
        raise ValueError("an updated_input that is not an object")
    return Rewrite(arguments, ask)


def _fields(output: str) -> Json:
    try:
        fields = _in_snake_case(json.loads(output))
        return fields | _in_snake_case(fields.get("hook_specific_output") or {})
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("JSON that is broken or of the wrong shape") from None


def _in_snake_case(fields: Json) -> Json:
    """A guard that was written for a tool with camelCase names must not be passed over."""
    return {snake_case(key): item for key, item in fields.items()}


def _text(fields: Json, name: str) -> str:
    if not isinstance(value := fields.get(name) or "", str):
        raise ValueError(f"a {name} that is not a string")
    return value.strip()


def _reason(text: str) -> str:
    return one_line(text, _REASON_CHARS) or "it gave no reason."


def _common(session: Session, hook: HookCommand) -> Json:
    return {
        "hook_event_name": hook.event,
        "session_id": session.conversation.name,
        "cwd": str(session.cwd),
        "transcript_path": session.conversation.log_path,
    }


def _details(point: Point) -> Json:
    details = dict(vars(point))
    if isinstance(point, Compacting):
        details["compaction_reason"] = details.pop("reason")
    if isinstance(point, PreCompact):
        details["source"] = point.reason if point.reason in ("manual", "overflow") else "auto"
    if isinstance(point, PreToolUse):
        call = details.pop("call")
        details |= {"tool_name": call.name, "tool_use_id": call.id}
        with suppress(ToolError):
            details["tool_input"] = arguments_of(call)
    return details
