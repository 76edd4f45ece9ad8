"""gptme's conversation logs, where calls stand in a reply's text and results are system rows."""

import json
import re

from gptcompact.messages import Message, ToolCall
from gptcompact.transcripts.content import absent, read_role
from gptcompact.transcripts.repair import merged_runs
from gptcompact.transcripts.rows import Row

_CALL = re.compile(r"^@([\w.-]{1,64})\(([\w:.-]{1,128})\): *(?=\{)", re.MULTILINE)
_NUDGE = re.compile(r"\s*+<system>.*</system>\s*", re.DOTALL)
_THINKING = re.compile(r"\s*+<(think|thinking)(?: redacted)?>.*?</\1>\s*", re.DOTALL)


def recognises(rows: list[Row]) -> bool:
    return bool(rows) and all(map(_is_row, rows))


def read(rows: list[Row]) -> list[Message]:
    answered = {row.text("call_id") for row in rows}
    messages: list[Message] = []
    for row in rows:
        opening = not messages or messages[-1].role == "system"
        if not row.get("ui_only"):
            messages.append(_read(row, answered, opening))
    return merged_runs(messages, "tool")


def _is_row(row: Row) -> bool:
    plain = isinstance(row.get("content"), str) and not row.get("tool_calls")
    return plain and "timestamp" in row.data and row.get("role") in ("system", "user", "assistant")


def _read(row: Row, answered: set[str], opening: bool) -> Message:
    role = read_role(row)
    files = [absent(name) for name in row.values("files") if isinstance(name, str)]
    text = "\n".join([row.text("content"), *files])
    if role == "assistant":
        thinking = _THINKING.match(text)
        return _reply(text[thinking.end() :] if thinking else text, answered)
    if row.text("call_id"):
        return Message("tool", text, call_id=row.text("call_id"))
    injected = row.get("hide") or _NUDGE.fullmatch(text)
    if (role == "system" and not opening) or (role == "user" and injected):
        return Message("user", text, kind="material")  # Such as the output of a fenced command.
    return Message(role, text)


def _reply(text: str, answered: set[str]) -> Message:
    heads = list(_CALL.finditer(text))
    bounds = [head.start() for head in heads] + [len(text)]
    words, calls = [text[: bounds[0]]], []
    fences = words[0].count("```")
    for head, end in zip(heads, bounds[1:], strict=True):
        arguments = _leading_json(text[head.end() : end])
        # Inside a code fence it is an example, unless it was run.
        if arguments and (fences % 2 == 0 or head[2] in answered):
            calls.append(ToolCall(head[2], head[1].replace(".", "_"), arguments))
            words.append(text[head.end() + len(arguments) : end])
        else:
            words.append(text[head.start() : end])
        fences += words[-1].count("```")
    return Message("assistant", "".join(words).strip() if calls else text, tuple(calls))


def _leading_json(text: str) -> str:
    try:
        return text[: json.JSONDecoder().raw_decode(text)[1]]
    except (ValueError, RecursionError):
        return ""
