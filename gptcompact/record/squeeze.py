"""Cut messages down so that they fit, and stay well formed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gptcompact.messages import Message, ToolCall
from gptcompact.record.dialogue.select import abridge
from gptcompact.shortening.clip import clip, fits
from gptcompact.shortening.outputs import shorten
from gptcompact.tokens import FRAMING, Count, size
from gptcompact.transcripts.arguments import DEEPEST, fields_of

_LEAST = 12  # Tokens. Less than this says nothing of a text.
_LEAST_BESIDE_A_CALL = 40  # A model would imitate a call whose command is a stump.
_PROSE = 100  # From this many on, a prompt is shortened by sentences.


def size_within(messages: Sequence[Message], room: int, count: Count) -> int | None:
    """Their size, or None if it is over `room`. A huge text is not counted to its end."""
    if not all(message.tokens or fits(message.content, room, count) for message in messages):
        return None
    return total if (total := size(messages, count)) <= room else None


def squeezed(
    messages: Sequence[Message], room: int, count: Count, *, recall: bool
) -> list[Message] | None:
    """Cut the longest texts down to one length, until all fit. None if they never do."""
    if size_within(messages, room, count) is not None:
        return list(messages)
    least = _LEAST_BESIDE_A_CALL if any(message.calls for message in messages) else _LEAST
    for keep_images in (True, False) if any(m.images for m in messages) else (True,):
        cap = room - FRAMING * len(messages)
        while cap >= least:
            short = [_capped(m, cap, count, m.id if recall else "", keep_images) for m in messages]
            if (total := size(short, count)) <= room:
                return short
            cap = max(min(cap * room // total, cap * 9 // 10), min(cap - 1, least))
    return None


def _capped(message: Message, cap: int, count: Count, ref: str, keep_images: bool) -> Message:
    def cut(text: str) -> str:
        return clip(text, cap, count, ref)

    content = _content(message, cap, count, ref)
    short = replace(message, content=content, calls=tuple(_call(c, cut) for c in message.calls))
    if message.images and not keep_images:
        short = replace(short, content=f"{content}\n[image cut]", images=())
    if not message.calls:  # Providers want reasoning back only with the calls that it led to.
        short = replace(short, reasoning=None)
    return message if short == message else replace(short, tokens=0)


def _content(message: Message, cap: int, count: Count, ref: str) -> str:
    text = message.content
    if message.role == "tool" or message.kind != "said":
        return shorten(text, cap, count, ref)
    if message.is_prompt and cap > _PROSE and not fits(text, cap, count):
        where = f"\n[… shortened; recall {ref} for the whole]" if ref else ""
        text = abridge(text, cap - count(where), count) + where
    return clip(text, cap, count, ref)


def _call(call: ToolCall, cut: Callable[[str], str]) -> ToolCall:
    if cut(call.arguments) == call.arguments:
        return call
    short = _cut_texts(fields_of(call), cut)
    return replace(call, arguments=json.dumps(short, ensure_ascii=False))


def _cut_texts(value: Any, cut: Callable[[str], str], depth: int = 0) -> Any:
    if depth > DEEPEST:
        return "…"
    if isinstance(value, dict):
        return {key: _cut_texts(item, cut, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut_texts(item, cut, depth + 1) for item in value]
    return cut(value) if isinstance(value, str) else value
