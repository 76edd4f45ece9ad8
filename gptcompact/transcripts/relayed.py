"""Agents without tool calls: the model writes a call as text, and the output returns as a user."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from gptcompact.messages import Message, ToolCall

_LABEL = re.compile(
    r"(?:OBSERVATION|(?:Tool|Command) (?:output|result)):\r?\n|EXECUTION RESULT of \[\w+\]:\s*"
    r"|<(?:tool_(?:result|response|output)|observation)>\s*|\[\w+ for .{1,300}\] Result:\s*"
    r"|<returncode>(-?\d{1,3})</returncode>\s*(?:<output>\n?)?"
)
_CLOSING = re.compile(r"</\w+>\s*\Z")
_TOOL = re.compile(r"<function=(\w+)>|<(\w+)>\s*<\w+>")
_FIELD = re.compile(r"^<(parameter=)?(\w+)>(?!\s*<\w+>)", re.MULTILINE)
_MOST_FIELDS = 12


def marked(messages: Sequence[Message]) -> list[Message]:
    """Relayed output becomes material. One label, or one after no call, is the user's wording."""
    labelled = {
        at
        for at, (before, message) in enumerate(pairwise(messages), 1)
        if message.is_prompt and _LABEL.match(message.content) and _is_call(before)
    }
    relayed = labelled if len(labelled) > 1 else set()
    return [replace(m, kind="material") if n in relayed else m for n, m in enumerate(messages)]


def is_relayed(message: Message) -> bool:
    return message.kind == "material" and bool(_LABEL.match(message.content))


def folded(steps: Sequence[list[Message]]) -> list[list[Message]]:
    """Each text that asked for a tool, with the output relayed after it, as one ordinary step."""
    result: list[list[Message]] = []
    for step in steps:
        last = result[-1][-1] if result else step[0]
        if is_relayed(step[0]) and _is_call(last):
            result[-1] = [_as_call(last), _as_result(step[0])]
        else:
            result.append(step)
    return result


def _is_call(message: Message) -> bool:
    written = "```" in message.content or bool(_TOOL.search(message.content))
    return message.role == "assistant" and not message.calls and written


def _as_call(message: Message) -> Message:
    text = message.content
    if tool := _TOOL.search(text):
        prose, name, arguments = (
            text[: tool.start()],
            tool[1] or tool[2],
            _fields(text[tool.start() :]),
        )
    else:
        prose, _, block = text.partition("```")
        name, arguments = "a tool", {"command": block.partition("\n")[2].rpartition("```")[0]}
    return replace(message, content=prose, calls=(ToolCall("", name, json.dumps(arguments)),))


def _as_result(message: Message) -> Message:
    label = _LABEL.match(message.content)
    assert label
    output = _CLOSING.sub("", message.content[label.end() :]).rstrip("\n")
    return Message("tool", f"{output}\n[exit {label[1]}]" if label[1] else output, id=message.id)


def _fields(text: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    while (found := _FIELD.search(text)) and len(fields) < _MOST_FIELDS and found[2] not in fields:
        closing = "</parameter>" if found[1] else f"</{found[2]}>"
        value, _, text = text[found.end() :].partition(closing)
        fields[found[2]] = value.strip("\n")
    return fields
