"""Anthropic's Messages API: the request's body, and the reading of its reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from gptcompact.events import Emit
from gptcompact.messages import Json, ToolCall, Usage
from gptcompact.providers.apis.interface import Parameters, WireApi, function
from gptcompact.providers.apis.outline import OutlineItem, outline_of
from gptcompact.providers.apis.reader import PartialCall, ReplyReader, joined, stated_cost
from gptcompact.providers.arrange import WireMessage
from gptcompact.providers.faults import Fault
from gptcompact.providers.loose import count, dig, objects, parse_json, string
from gptcompact.providers.presets import Dialect

_VERSION = "2023-06-01"
_THOUGHTS = ("thinking", "redacted_thinking")
# Up to Claude 4.5, effort is a budget of tokens for thinking.
_BUDGETED = re.compile(r"claude-(3|[a-z]+-4(?![-.][6-9](?!\d)))")
_BUDGETS = {"low": 2_000, "medium": 8_000, "high": 16_000, "xhigh": 24_000, "max": 30_000}
_MOST_FOR_THOUGHT = 0.75  # Of the reply's cap.


def key_headers(key: str) -> dict[str, str]:
    return {"x-api-key": key or "none", "anthropic-version": _VERSION}


def _fields(wanted: Parameters, dialect: Dialect) -> Json:
    fields: Json = {"max_tokens": wanted.cap or wanted.usual_cap}
    if wanted.system:  # Its own marker keeps it and the tools cached across a compaction.
        marker = {"cache_control": wanted.cache_marker} if wanted.cache_marker else {}
        fields["system"] = [_text(wanted.system) | marker]
    if wanted.tools:
        fields["tools"] = [function(tool, "input_schema") for tool in wanted.tools]
    fields |= _thinking(wanted, dialect)
    if (budget := dig(fields, "thinking", "budget_tokens") or 0) >= fields["max_tokens"]:
        fields["max_tokens"] += budget  # A smaller budget would miss the cache.
    if wanted.schema:
        form = {"type": "json_schema", "schema": wanted.schema}
        fields.setdefault("output_config", {})["format"] = form
    return fields


def _thinking(wanted: Parameters, dialect: Dialect) -> Json:
    effort, budgeted = wanted.effort, _BUDGETED.search(wanted.model)
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    if budgeted and effort in _BUDGETS:
        budget = min(_BUDGETS[effort], int(wanted.usual_cap * _MOST_FOR_THOUGHT))
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    fields: Json = {"output_config": {"effort": effort}} if effort else {}
    if dialect.thought_summaries and not budgeted:
        fields["thinking"] = {"type": "adaptive", "display": "summarized"}
    return fields


def _items(messages: Sequence[WireMessage], dialect: Dialect) -> list[Json]:
    """All the results of a step are blocks of one user message."""
    spoken = (message for message in messages if message.role != "system")
    runs = groupby(spoken, lambda message: "assistant" if message.role == "assistant" else "user")
    return [{"role": role, "content": [b for m in run for b in _blocks(m)]} for role, run in runs]


def _blocks(message: WireMessage) -> list[Json]:
    if message.role == "assistant":
        plain: list[OutlineItem] = [({}, message.text), *(({}, call) for call in message.calls)]
        blocks = list(_reply_blocks(outline_of(message, "blocks", "text", "tool_use") or plain))
        while blocks and blocks[-1].get("type") in _THOUGHTS:  # It must lead to something.
            blocks.pop()
        return blocks
    # Each part is a block of its own, so that one more leaves the cached ones as they were.
    content = [*map(_image, message.images), *map(_text, message.parts)]
    if message.role != "tool":
        return content
    return [{"type": "tool_result", "tool_use_id": message.call_id, "content": content}]


def _reply_blocks(outline: list[OutlineItem]) -> Iterator[Json]:
    for block, filling in outline:
        if isinstance(filling, ToolCall):
            arguments = parse_json(filling.arguments)
            yield {"type": "tool_use", "id": filling.id, "name": filling.name, "input": arguments}
        elif filling is None:
            yield block
        elif filling.strip():
            yield _text(filling)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    head, _, data = url.removeprefix("data:").partition(",")
    source = {"type": "base64", "media_type": head.partition(";")[0], "data": data}
    return {"type": "image", "source": source}


def _mark_cache(items: list[Json], marker: Json) -> None:
    """Mark the end, and the last request's end: a marker looks back only 20 blocks for a hit."""
    for item in [item for item in items if item["role"] == "user"][-2:]:
        item["content"][-1]["cache_control"] = marker


@dataclass
class _StreamedBlock:
    """A block of content as it streams in."""

    start: Json
    pieces: list[str] = field(default_factory=list)  # Of its text, its thought or its input.
    signature: list[str] = field(default_factory=list)
    call: PartialCall | None = None


class _MessagesReader(ReplyReader):
    def __init__(self, emit: Emit, dialect: Dialect) -> None:
        super().__init__(emit, dialect)
        self._blocks: list[_StreamedBlock] = []
        self._open: dict[int | None, _StreamedBlock] = {}
        self._counts: Json = {}

    def feed(self, event: Json) -> None:
        kind, index = event.get("type"), count(event.get("index"))
        if kind == "error" or event.get("error"):
            raise Fault.in_stream(event.get("error") or event)
        if kind == "message_start":
            self._counts = {}
            self._count(dig(event, "message", "usage"))
        elif kind == "content_block_start":
            for start in objects([event.get("content_block")]):
                self._open[index] = self._start(start)
        elif kind == "content_block_delta" and index in self._open:
            for delta in objects([event.get("delta")]):
                self._add(self._open[index], delta)
        elif kind in ("message_delta", "message"):  # The second is a whole reply.
            for start in objects(event.get("content")):
                self._start(start)
            self._count(event.get("usage"))
            if reason := string(dig(event.get("delta") or event, "stop_reason")):
                self.end(reason)

    def replay(self) -> Json:
        outline = [_outlined(block) for block in self._blocks]
        if self.finish == "length":  # A thought that was cut short has no signature.
            outline = [block for block in outline if block.get("signature") != ""]
        plain = all(block.get("type") in ("text", "tool_use") for block in outline)
        return {} if plain else {"blocks": outline}

    def _start(self, start: Json) -> _StreamedBlock:
        block = _StreamedBlock(start)
        self._blocks.append(block)
        if start.get("type") == "tool_use":
            block.call = PartialCall(string(start.get("id")), string(start.get("name")))
            self.calls.append(block.call)
            self.extend(block.call, start.get("input") or "")
        self._add(block, start)
        return block

    def _add(self, block: _StreamedBlock, delta: Json) -> None:
        kind = block.start.get("type")
        piece = string(delta.get(kind if kind in ("text", "thinking") else "partial_json"))
        block.pieces.append(piece)
        block.signature.append(string(delta.get("signature")))
        if block.call:
            self.extend(block.call, piece)
        elif kind == "text":
            self.say(piece)
        elif kind == "thinking":
            self.think(piece)

    def _count(self, usage: object) -> None:
        """Later counts are totals that replace earlier ones, unless they are null."""
        for reported in objects([usage]):
            self._counts |= {key: value for key, value in reported.items() if value is not None}
        counts = self._counts
        fresh, wrote = count(counts.get("input_tokens")), count(counts.get("output_tokens"))
        if fresh is None or wrote is None:
            return
        cached = count(counts.get("cache_read_input_tokens")) or 0
        self.cache_writes = count(counts.get("cache_creation_input_tokens")) or 0
        self.long_cache_writes = (
            count(dig(counts, "cache_creation", "ephemeral_1h_input_tokens")) or 0
        )
        self.thought_tokens = count(dig(counts, "output_tokens_details", "thinking_tokens")) or 0
        self.usage = Usage(fresh + cached + self.cache_writes, cached, wrote, stated_cost(counts))


def _outlined(block: _StreamedBlock) -> Json:
    kind, text = block.start.get("type"), joined(block.pieces)
    if kind == "text":
        return {"type": kind, "length": len(text)}
    if kind == "tool_use":
        return {"type": kind}
    if kind == "thinking":
        return {"type": kind, "thinking": text, "signature": joined(block.signature)}
    return block.start | ({"input": parse_json(text)} if text else {})  # The provider's own tools.


API = WireApi(
    path="/messages",
    items_key="messages",
    items=_items,
    fields=_fields,
    reader=_MessagesReader,
    reply_cap=64_000,
    needs_cap=True,
    last_events=("message_stop",),
    headers=key_headers,
    mark_cache=_mark_cache,
    images_in_results=True,
)
