"""The Responses API: the request's body, and the reading of its reply."""

from collections.abc import Iterable, Sequence

from gptcompact.events import Emit
from gptcompact.messages import Json, ToolCall
from gptcompact.providers.apis.interface import Parameters, WireApi, function, named_schema
from gptcompact.providers.apis.outline import outline_of, without
from gptcompact.providers.apis.reader import PartialCall, ReplyReader, joined
from gptcompact.providers.arrange import WireMessage
from gptcompact.providers.faults import Fault
from gptcompact.providers.loose import dig, objects, string
from gptcompact.providers.presets import Dialect

_FEWEST_TOKENS = 16
_TEXT = ("response.output_text.delta", "response.refusal.delta")
_THOUGHT = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_LAST = ("response.completed", "response.incomplete")


def _fields(wanted: Parameters, dialect: Dialect) -> Json:
    fields: Json = {"store": False}
    if wanted.tools:  # Strict schemas, the default here, would make every argument required.
        fields["tools"] = [
            {"type": "function", **function(tool), "strict": False} for tool in wanted.tools
        ]
    if wanted.cap and dialect.max_tokens:
        fields["max_output_tokens"] = max(wanted.cap, _FEWEST_TOKENS)
    if dialect.takes_reasoning:  # Only OpenAI itself sends it unasked.
        fields["include"] = ["reasoning.encrypted_content"]
    if wanted.effort:
        fields["reasoning"] = {"effort": wanted.effort}
    if dialect.thought_summaries:
        fields.setdefault("reasoning", {})["summary"] = "auto"
    if wanted.schema:
        fields["text"] = {"format": {"type": "json_schema", **named_schema(wanted.schema, dialect)}}
    return fields


def _items(messages: Sequence[WireMessage], dialect: Dialect) -> list[Json]:
    return [item for message in messages for item in _items_of(message)]


def _items_of(message: WireMessage) -> Iterable[Json]:
    if message.role == "tool":
        output = _content(message)
        return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
    if message.role != "assistant":
        return [{"role": message.role, "content": _content(message)}]
    if outline := outline_of(message, "items", "message", "function_call"):
        return (item | _filling(filling) for item, filling in outline)
    return [*([_said(message.text)] if message.parts else []), *map(_call, message.calls)]


def _content(message: WireMessage) -> str | list[Json]:
    if not message.images:
        return message.text
    text = [{"type": "input_text", "text": message.text}] if message.parts else []
    images = [{"type": "input_image", "image_url": u, "detail": "auto"} for u in message.images]
    return [*text, *images]


def _filling(filling: str | ToolCall | None) -> Json:
    if isinstance(filling, str):
        return _said(filling) | {"status": "completed"}
    return _call(filling) if filling else {}


def _said(text: str) -> Json:
    """The long form, since llama.cpp takes no other."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content}


def _call(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }


class _ResponsesReader(ReplyReader):
    def __init__(self, emit: Emit, dialect: Dialect) -> None:
        super().__init__(emit, dialect)
        self._outline: list[Json] = []
        self._done = 0  # Items that have ended.
        self._told = 0  # Pieces of `text` that belong to them.

    def feed(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "error" or event.get("error"):
            raise Fault.in_stream(event.get("error") or event)
        if kind == "response.failed":
            self.count(dig(event, "response", "usage"), "input", "output")
            raise Fault.in_stream(dig(event, "response", "error") or "the reply failed")
        if kind in _LAST:
            self._end(event.get("response"), kind == "response.completed")
        elif event.get("status") in ("completed", "incomplete") and "output" in event:
            self._end(event, event["status"] == "completed")
        else:
            self._content(kind, event)

    def _content(self, kind: object, event: Json) -> None:
        if kind in _TEXT:
            self._say(string(event.get("delta")))
        elif kind in _THOUGHT:
            self.think(event.get("delta"))
        elif kind == "response.reasoning_summary_part.added" and self.thoughts:
            self.think("\n\n")
        elif kind == "response.function_call_arguments.delta":  # The whole call follows.
            self.written += len(string(event.get("delta")))
        elif kind == "response.output_item.done":
            for item in objects([event.get("item")]):
                self._item(item)

    def replay(self) -> Json:
        outline = self._outline
        while outline and outline[-1]["type"] == "reasoning":  # It must lead to something.
            outline.pop()
        thoughts = [item for item in outline if item["type"] == "reasoning"]
        if not all(item.get("encrypted_content") or item.get("content") for item in thoughts):
            # Nothing is stored at the server, so a bare id would point nowhere.
            outline = [without("id", item) for item in outline if item["type"] != "reasoning"]
        wanted = any(item["type"] == "reasoning" or "phase" in item for item in outline)
        return {"items": outline} if wanted else {}

    def _say(self, text: str) -> None:
        if text and self.text and self._told == len(self.text):
            self.say("\n\n")  # A second message in one reply.
        self.say(text)

    def _item(self, item: Json) -> None:
        self._done += 1
        kept = {key: item[key] for key in ("type", "id", "phase") if item.get(key)}
        if item.get("type") == "reasoning":
            self._outline.append(without("status", item))
        elif item.get("type") == "function_call":
            self.calls.append(PartialCall(string(item.get("call_id")), string(item.get("name"))))
            self.extend(self.calls[-1], item.get("arguments"))
            self._outline.append(kept)
        elif item.get("type") == "message":
            if self._told == len(self.text):  # It came without deltas.
                parts = objects(item.get("content"))
                self._say("".join(string(p.get("text") or p.get("refusal")) for p in parts))
            self._outline.append(kept | {"length": len(joined(self.text[self._told :]))})
            self._told = len(self.text)

    def _end(self, response: object, completed: bool) -> None:
        for item in objects(dig(response, "output"))[self._done :]:
            self._item(item)
        self.count(dig(response, "usage"), "input", "output")
        reason = string(dig(response, "incomplete_details", "reason")) or "max_output_tokens"
        self.end("completed" if completed else reason)


API = WireApi(
    path="/responses",
    items_key="input",
    items=_items,
    fields=_fields,
    reader=_ResponsesReader,
    reply_cap=64_000,
    last_events=_LAST,
)
