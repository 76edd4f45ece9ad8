"""A message as numbered lines, for reading in pages and for indexing in passages."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gptcompact.messages import Message, ToolCall
from gptcompact.text import LINE_CHARS

PASSAGE_CHARS = 4 * LINE_CHARS
OVERLAP = 120  # Each passage runs on into the next, so no text this short is ever split.
_LINE = re.compile(rf"[^\n]{{1,{LINE_CHARS}}}\n?|\n")


@dataclass(frozen=True, slots=True)
class Page:
    """Some lines of a message."""

    text: str
    next_offset: int | None
    total_lines: int


def page(text: str, offset: int, max_chars: int) -> Page:
    """Whole lines from `offset` on, at least one. Pages joined in order are the text itself."""
    first, total = max(offset, 1), count_lines(text)
    lines: list[str] = []
    for line in islice(_LINE.finditer(text), min(first - 1, total), None):
        max_chars -= len(line[0])
        if lines and max_chars < 0:
            return Page("".join(lines), first + len(lines), total)
        lines.append(line[0])
    return Page("".join(lines), None, total)


def count_lines(text: str) -> int:
    return _LINE.subn("", text)[1]


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Each passage with the number of its first line."""
    start, line = 0, 1
    while len(text) - start > PASSAGE_CHARS + OVERLAP:
        end = text.rfind("\n", start, start + PASSAGE_CHARS + 1) + 1 or start + PASSAGE_CHARS
        yield line, text[start : end + OVERLAP]
        start, line = end, line + count_lines(text[start:end])
    if text[start:].strip():
        yield line, text[start:]


def message_text(message: Message) -> str:
    """The content, then each call with its arguments unescaped. A hit's line counts in this."""
    return "\n".join(filter(None, [message.content, *map(_call_text, message.calls)]))


def _call_text(call: ToolCall) -> str:
    try:
        arguments = "\n".join(_leaves("", json.loads(call.arguments)))
    except (ValueError, RecursionError):
        arguments = call.arguments
    return f"[{call.name}] {arguments}".encode("utf-8", "replace").decode()


def _leaves(label: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(f"{key}: ", item)
    elif isinstance(value, list) and value:
        for item in value:
            yield from _leaves(label, item)
    else:
        yield label + (value if isinstance(value, str) else json.dumps(value))
