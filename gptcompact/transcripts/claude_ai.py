"""One conversation of a Claude.ai data export. A reply holds its calls and their results."""

from collections.abc import Iterator
from datetime import datetime

from gptcompact.messages import Message
from gptcompact.transcripts.content import Content, absent, attached, read_result
from gptcompact.transcripts.rows import Row
from gptcompact.transcripts.tree import last_branch

_ROOT = "00000000-0000-4000-8000-000000000000"
_SPOKEN = ("text", "voice_note")
_SOURCE_KEYS = ("title", "url", "text")


def read(conversation: Row) -> list[Message]:
    """An export holds every edit and retry without saying which was shown, so the last counts."""
    rows = last_branch(conversation.children("chat_messages"), "uuid", "parent_message_uuid", _ROOT)
    return [
        message
        for row in rows
        for message in (_reply(row) if row.get("sender") == "assistant" else _prompt(row))
        if message.content.strip() or message.calls or message.role == "tool"
    ]


def updated(conversation: Row) -> float | None:
    try:
        return datetime.fromisoformat(conversation.text("updated_at")).timestamp()
    except ValueError:
        return None


def _blocks(row: Row) -> list[Row]:
    """Old messages have only `text`. In new ones it mixes thinking and placeholders in."""
    return row.children("content") or [Row({"type": "text", "text": row.text("text")}, row.where)]


def _prompt(row: Row) -> Iterator[Message]:
    blocks = _blocks(row)
    said = (block.text("text") for block in blocks if block.get("type") in _SPOKEN)
    yield Message("user", "\n".join(said))
    added = (block.text("text") for block in blocks if block.get("type") not in _SPOKEN)
    yield Message("user", "\n".join(added), kind="material")
    texts = row.children("attachments")
    for file in texts:
        yield attached(file.text("file_name") or "pasted", file.text("extracted_content"))
    for name in (file.text("file_name") for file in row.children("files")):
        if all(name != file.text("file_name") for file in texts):
            yield Message("user", absent(name or "a file"), kind="material")


def _reply(row: Row) -> Iterator[Message]:
    content = Content()
    for block in _blocks(row):
        if block.get("type") == "tool_result":
            yield content.message("assistant")
            yield _result(block)
            content = Content()
        elif block.get("type") in (*_SPOKEN, "tool_use"):
            content.add(block)
    yield content.message("assistant")


def _result(block: Row) -> Message:
    parts = block.get("content")
    if isinstance(parts, list):
        block = Row({**block.data, "content": list(map(_with_source, parts))}, block.where)
    failed = bool(block.get("is_error"))
    return read_result(block, "content", block.text("tool_use_id"), failed=failed)


def _with_source(part: object) -> object:
    """What a search found is of little use without its title and address."""
    if not (isinstance(part, dict) and part.get("type") == "knowledge"):
        return part
    return {"type": "text", "text": "\n".join(f"{part[k]}" for k in _SOURCE_KEYS if part.get(k))}
