"""Transcripts in the shapes that other tools write."""

import json

from gptcompact.transcripts import read_transcript


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def outline(data, path=None):
    """Who spoke, what they said, and which tools they called."""
    return [
        (m.role if m.kind == "said" else m.kind, m.content, *(call.name for call in m.calls))
        for m in read_transcript(data, path).messages
    ]


def text(words):
    return {"type": "text", "text": words}


def _turn(uuid, parent, sender, *content, **more):
    links = {"uuid": uuid, "parent_message_uuid": parent or "00000000-0000-4000-8000-000000000000"}
    return {**links, "sender": sender, "text": "[placeholder]", "content": list(content), **more}


CLAUDE_AI = {
    "name": "Tide tables",
    "updated_at": "2025-03-01T10:00:00.000000Z",
    "chat_messages": [
        _turn("edited", None, "human", text("Tdies?")),
        _turn(
            "1",
            None,
            "human",
            text("Tides?"),
            attachments=[{"file_name": "port.txt", "extracted_content": "Always pay."}],
            files=[{"file_name": "port.txt"}, {"file_name": "map.png"}],
        ),
        _turn("retried", "1", "assistant", text("No idea.")),
        _turn(
            "2",
            "1",
            "assistant",
            {"type": "thinking", "thinking": "hm"},
            text("Looking."),
            {"type": "tool_use", "id": None, "name": "web_search", "input": {"query": "tides"}},
            {
                "type": "tool_result",
                "tool_use_id": None,
                "content": [{"type": "knowledge", "title": "T", "url": "u", "text": "6:40"}],
            },
            {"type": "token_budget", "flags": None},
            text("At 6:40."),
        ),
        {"uuid": "3", "sender": "human", "text": "Thanks."},
    ],
}


def _entry(id_, parent, role, **fields):
    return {"type": "message", "id": id_, "parentId": parent, "message": {"role": role, **fields}}


_PICTURE = {"type": "image", "data": "AA", "mimeType": "image/gif"}
_CALL = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "ls"}}
PI = [
    {"type": "session", "version": 3, "id": "s", "cwd": "/project"},
    _entry("1", None, "user", content=[text("List them"), _PICTURE]),
    _entry("left", "1", "assistant", content=[text("No.")]),
    {"type": "branch_summary", "id": "2", "parentId": "1", "summary": "It said no."},
    _entry("3", "2", "assistant", content=[{"type": "thinking", "thinking": "hm"}, _CALL]),
    _entry("4", "3", "toolResult", toolCallId="c", content=[text("denied")], isError=True),
    {"type": "compaction", "id": "5", "parentId": "4", "summary": "So far."},
    _entry("6", "5", "assistant", content=[], stopReason="error"),
    _entry("7", "6", "bashExecution", command="pwd", output="/project", exitCode=0),
    _entry("8", "7", "bashExecution", command="env", output="A=1", excludeFromContext=True),
    {"type": "custom_message", "id": "9", "parentId": "8", "content": "From an extension"},
    {"type": "session_info", "id": "10", "parentId": "9", "name": "Listing"},
]
