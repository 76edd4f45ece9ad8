"""The tools with which the model steers its work: `todo`, `complete` and `new_session`.

The last two only check their argument. Hooks act on them once the whole step is stored.
"""

from collections.abc import Iterable
from typing import Any, get_args

from gptcompact.log.gauge import usable
from gptcompact.messages import Todo, TodoStatus
from gptcompact.session.meter import measure, window_of
from gptcompact.tools.registry import BOOLEAN, STRING, Tool, ToolError, ToolUse, always, spec

_STATUSES = get_args(TodoStatus)
_MARKS = {"pending": "[ ]", "in_progress": "[>]", "paused": "[=]", "completed": "[x]"}
_UNDERSHOOT = 0.9  # Models miss a length by a little.


def show_todos(todos: Iterable[Todo]) -> str:
    return "\n".join(f"{_MARKS[todo.status]} {todo.text}" for todo in todos)


def parse_todos(items: Any) -> tuple[Todo, ...]:
    if not isinstance(items, list):
        raise ToolError("`items` must be a list.")
    return tuple(_todo(item if isinstance(item, dict) else {"text": item}) for item in items)


def _todo(item: dict[str, Any]) -> Todo:
    text = item.get("text") or item.get("content")
    status: Any = str(item.get("status") or "pending").lower().replace(" ", "_").replace("-", "_")
    if not isinstance(text, str) or status not in _STATUSES:
        raise ToolError(f"Each item needs a text and a status: {', '.join(_STATUSES)}.")
    return Todo(text, status)


def _set_todos(use: ToolUse) -> str:
    session = use.session
    todos = parse_todos(use.arguments["items"])
    todos = tuple(Todo(session.keys.redact(todo.text), todo.status) for todo in todos)
    still_open = [todo for todo in todos if todo.is_open]
    # Open todos are never compacted, so they must not be able to fill the window.
    if len(show_todos(still_open)) > usable(window_of(session)) // 2:
        raise ToolError("The list is too long for the context window. Use fewer, shorter items.")
    session.conversation.update(todos=todos)
    return f"Saved: {len(still_open)} of {len(todos)} open."


def _new_session(use: ToolUse) -> str:
    summary, gauge = use.arguments["summary"].strip(), measure(use.session)
    if not summary:
        raise ToolError("The summary is blank. Call new_session again with one.")
    if (tokens := gauge.scale * gauge.count(summary)) > gauge.handover_room:
        share = gauge.handover_room / tokens * _UNDERSHOOT
        raise ToolError(f"The summary is too long. Call again with {share:.0%} of its length.")
    return "Handover requested."


_ITEM = {"type": "object", "properties": {"text": STRING, "status": STRING | {"enum": _STATUSES}}}
TODO = Tool(
    spec("todo", "Set the whole task list.", {"items": {"type": "array", "items": _ITEM}}),
    _set_todos,
    always,
    reads_only=True,
)
COMPLETE = Tool(
    spec(
        "complete",
        "End a multi-step task, done or `failed`.",
        {"summary": STRING},
        {"failed": BOOLEAN},
    ),
    lambda use: "Noted.",
    always,
    reads_only=True,
)
NEW_SESSION = Tool(
    spec(
        "new_session",
        "Go on in a fresh context from your summary. Call it when used_pct reaches "
        "about 75, or when and how the user asks. Write what happened since the record, then "
        "where the work stands. Under a heading Rules, quote each standing rule of the user on a "
        "line: keep: WORDS",
        {"summary": STRING},
    ),
    _new_session,
    lambda settings: settings.compaction == "model",
    reads_only=True,
)
