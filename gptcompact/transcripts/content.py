"""A message's content, in any of the spellings that OpenAI, Anthropic and pi have for it."""

import json
from dataclasses import dataclass, field
from typing import Any

from gptcompact.messages import Message, Role, ToolCall, valid_tool_name
from gptcompact.transcripts.arguments import loads
from gptcompact.transcripts.rows import Row

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_REASONING = ("thinking", "redacted_thinking", "reasoning")


@dataclass
class Content:
    """The parts of one message, sorted by kind."""

    texts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[Message] = field(default_factory=list)

    def message(self, role: Role, **fields: Any) -> Message:
        text = "\n".join(self.texts)
        return Message(role, text, tuple(self.calls), images=tuple(self.images), **fields)

    def add(self, part: Row) -> None:
        kind = part.text("type")
        if kind == "tool_use":
            self.calls.append(ToolCall(part.text("id"), part.text("name"), as_text(part, "input")))
        elif kind == "toolCall":
            arguments = as_text(part, "arguments")
            self.calls.append(ToolCall(part.text("id"), part.text("name"), arguments))
        elif kind == "tool_result":
            self.results.append(_result(part))
        elif url := _image_url(part):
            self.images.append(url)
        elif kind not in _REASONING:
            self.texts.append(_part_text(part))


def read_role(row: Row) -> Role:
    role = row.text("role").strip().lower()
    if role not in _ROLES:
        raise row.malformed("its 'role' must be system, developer, user, assistant or tool")
    return _ROLES[role]


def read_content(row: Row, key: str = "content") -> Content:
    value, content = row.get(key), Content()
    if not isinstance(value, str | list | None):
        raise row.malformed(f"{key!r} must be text or a list of parts")
    for part in [value] if isinstance(value, str) else value or []:
        if isinstance(part, str):
            content.texts.append(part)
        else:
            content.add(Row.of(part, row.where))
    return content


def read_result(row: Row, key: str, call_id: str, *, failed: bool = False) -> Message:
    """Some programs log the value that a tool returned, not its text."""
    value = row.get(key)
    parts = isinstance(value, list) and all(isinstance(v, dict) and "type" in v for v in value)
    content = read_content(row, key) if parts or value is None else Content([as_text(row, key)])
    content.texts += [result.content for result in content.results]
    return content.message("tool", call_id=call_id, failed=failed)


def as_text(row: Row, key: str) -> str:
    value = row.get(key)
    if isinstance(value, str):
        return value
    try:
        return json.dumps({} if value is None else value, ensure_ascii=False)
    except (TypeError, ValueError):
        raise row.malformed(f"{key!r} must be JSON") from None


def free_call(call_id: str, name: str, text: str) -> ToolCall:
    """A call that took free text, in the form that providers demand of every call."""
    is_object = isinstance(loads(text), dict)
    arguments = text if is_object else json.dumps({"input": text}, ensure_ascii=False)
    return ToolCall(call_id, valid_tool_name(name), arguments)


def absent(what: str) -> str:
    return f"[not imported: {what}]"


def attached(name: str, text: str, *images: str) -> Message:
    return Message("user", f"[File {name}:]\n{text}", kind="material", images=images)


def _result(part: Row) -> Message:
    return read_result(part, "content", part.text("tool_use_id"), failed=bool(part.get("is_error")))


def _image_url(part: Row) -> str:
    if isinstance(part.get("image_url"), str):
        return part.text("image_url")
    if part.get("type") != "image":
        return part.child("image_url").text("url")
    source = part.child("source") if "source" in part.data else part
    if data := source.text("data"):
        media_type = source.text("media_type") or source.text("mimeType") or "image/png"
        return f"data:{media_type};base64,{data}"
    return source.text("url")


def _part_text(part: Row) -> str:
    for key in ("text", "refusal"):
        if key in part.data:
            return part.text(key)
    if len(part.data) > 1 and not any(isinstance(v, dict) for v in part.data.values()):
        return json.dumps(dict(part.data), ensure_ascii=False, default=str, skipkeys=True)
    return absent(part.text("type") or "a part without a type")  # Sound, a file or the like.
