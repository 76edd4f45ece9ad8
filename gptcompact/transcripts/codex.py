"""Codex's rollout files, whose dialogue is a list of Responses API items."""

import re
from dataclasses import replace

from gptcompact.messages import Message, ToolCall
from gptcompact.transcripts.content import (
    Content,
    as_text,
    free_call,
    read_content,
    read_result,
    read_role,
)
from gptcompact.transcripts.injected import user_messages
from gptcompact.transcripts.rows import Row

_FAILED = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]", re.MULTILINE)
_HEADER_CHARS = 200  # Codex states the exit code above the command's own output.
_OWN_KINDS = ("user.text", "unknown")  # Of an unknown part, the text must tell.
_OWN_TYPES = ("response_item", "session_meta", "function_call", "function_call_output")
_MOST_CALLS = 128  # In one message. OpenAI accepts no more.


def recognises(rows: list[Row]) -> bool:
    return any(row.get("type") in _OWN_TYPES or "record_type" in row.data for row in rows)


def read(rows: list[Row]) -> list[Message]:
    messages: list[Message] = []
    for row in rows:
        if row.get("type") == "event_msg":
            _roll_back(messages, row.child("payload"))
        else:  # Early releases wrote the items bare.
            item = row.child("payload") if row.get("type") == "response_item" else row
            for message in _read(item):
                _add(messages, message)
    return messages


def _add(messages: list[Message], message: Message) -> None:
    """A reply's text and each of its calls are items of their own."""
    if message.calls and messages and _has_room(messages[-1]):
        messages[-1] = replace(messages[-1], calls=messages[-1].calls + message.calls)
    else:
        messages.append(message)


def _has_room(message: Message) -> bool:
    return message.role == "assistant" and len(message.calls) < _MOST_CALLS


def _roll_back(messages: list[Message], event: Row) -> None:
    turns = event.number("num_turns") if event.get("type") == "thread_rolled_back" else 0
    while turns > 0 and messages:
        turns -= messages.pop().is_prompt


def _read(item: Row) -> list[Message]:
    kind = item.text("type")
    if kind == "message" or (not kind and item.get("role")):
        role = read_role(item)
        return _user_messages(item) if role == "user" else [read_content(item).message(role)]
    if kind.endswith("_call") and item.get("call_id"):
        return [Message("assistant", calls=(_call(item, kind),))]
    if kind.endswith("_output"):
        result = read_result(item, "output", item.text("call_id"))
        return [replace(result, failed=bool(_FAILED.search(result.content, 0, _HEADER_CHARS)))]
    return []


def _user_messages(item: Row) -> list[Message]:
    """Newer releases say of each part where it came from."""
    kinds = item.child("internal_chat_message_metadata_passthrough").values("content_item_kinds")
    if not kinds or len(kinds) != len(item.values("content")):
        return user_messages(read_content(item))
    own, added = Content(), Content()
    for kind, part in zip(kinds, item.children("content"), strict=True):
        is_own = kind in _OWN_KINDS or (part.get("image_url") and f"{kind}".startswith("user."))
        (own if is_own else added).add(part)
    material = [added.message("user", kind="material")] if added.texts or added.images else []
    return material + user_messages(own)


def _call(item: Row, kind: str) -> ToolCall:
    key = next((key for key in ("input", "action") if key in item.data), "arguments")
    name = item.text("name") or kind.removesuffix("_call")
    return free_call(item.text("call_id"), name, as_text(item, key))
