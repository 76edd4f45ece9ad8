"""The Chat Completions API: the request's body, and the reading of its reply."""

from collections.abc import Sequence
from typing import Any

from gptcompact.events import Emit
from gptcompact.messages import Json
from gptcompact.providers.apis.interface import Parameters, WireApi, function, named_schema
from gptcompact.providers.apis.reader import PartialCall, ReplyReader, joined
from gptcompact.providers.apis.think_tags import ThinkTags
from gptcompact.providers.arrange import WireMessage
from gptcompact.providers.faults import Fault
from gptcompact.providers.loose import count, dig, objects, parse_json, string
from gptcompact.providers.presets import Dialect

_REPLAYED = ("reasoning_content", "reasoning", "reasoning_details")
_CHUNKS = "thinking"  # Mistral's thoughts, which are a part of the content.
_UNSIGNED = "skip_thought_signature_validator"  # Gemini's word for a call that it did not make.


def _items(messages: Sequence[WireMessage], dialect: Dialect) -> list[Json]:
    return [_message(message, dialect) for message in messages]


def _fields(wanted: Parameters, dialect: Dialect) -> Json:
    fields: Json = {}
    if wanted.tools:
        fields["tools"] = [{"type": "function", "function": function(t)} for t in wanted.tools]
    if wanted.cap and dialect.max_tokens:
        fields[dialect.max_tokens] = wanted.cap
    if dialect.stream_options:
        fields["stream_options"] = {"include_usage": True}
    if wanted.effort and dialect.nested_effort:
        fields["reasoning"] = {"effort": wanted.effort}
    elif wanted.effort:
        fields["reasoning_effort"] = wanted.effort
    elif dialect.thought_summaries:  # Gemini takes this or an effort, but not both.
        fields |= dialect.summary_fields
    if wanted.schema and dialect.schema == "object":
        fields["response_format"] = {"type": "json_object"}
    elif wanted.schema:
        schema = named_schema(wanted.schema, dialect)
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    return fields


def _message(message: WireMessage, dialect: Dialect) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if message.role == "assistant":
        return _reply(message, dialect)
    if not message.images:
        return {"role": message.role, "content": message.text}
    text = [{"type": "text", "text": message.text}] if message.parts else []
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return {"role": message.role, "content": [*text, *images]}


def _reply(message: WireMessage, dialect: Dialect) -> Json:
    item: Json = {"role": "assistant", "content": message.text or None}
    if dialect.needs_reasoning:
        item["reasoning_content"] = ""
    if message.calls:
        item["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.calls
        ]
        if dialect.needs_signatures:
            item["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": _UNSIGNED}}
    if message.reasoning:
        data = message.reasoning.data
        item |= {key: value for key in _REPLAYED if (value := dig(data, key))}
        if thought := string(dig(data, _CHUNKS)):
            said = [{"type": "text", "text": message.text}] if message.parts else []
            chunk = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
            item["content"] = [chunk, *said]
        for call, extra in zip(
            item.get("tool_calls", ()), objects(dig(data, "calls")), strict=False
        ):
            call |= extra
    return item


class _ChatReader(ReplyReader):
    def __init__(self, emit: Emit, dialect: Dialect) -> None:
        super().__init__(emit, dialect)
        self._tags = ThinkTags(self.say, self.think)
        self._thought_field = ""
        self._details: list[tuple[Json, dict[str, list[str]]]] = []
        self._open: dict[int | None, PartialCall] = {}

    def feed(self, event: Json) -> None:
        if usage := event.get("usage") or dig(event, "x_groq", "usage"):
            self.count(usage, "prompt", "completion")
        if problem := event.get("error") or dig(event, "x_groq", "error"):
            raise Fault.in_stream(problem)
        if event.get("object") == "error":
            raise Fault.in_stream(event)
        for choice in objects(event.get("choices"))[:1]:
            if isinstance(delta := choice.get("delta") or choice.get("message"), dict):
                self._delta(delta)
            if reason := string(choice.get("finish_reason")):
                self.end(reason, choice.get("error"))
                self._tags.end(whole=self.finish == "stop" and not self.calls)

    def replay(self) -> Json:
        data: Json = {}
        always = self._dialect.needs_reasoning or self._thought_field == _CHUNKS
        if self._details:
            data["reasoning_details"] = [
                detail | {key: joined(pieces) for key, pieces in texts.items()}
                for detail, texts in self._details
            ]
        elif self._thought_field and (self.calls or always):
            # Templates drop the thoughts behind a finished answer, so those would only take room.
            data[self._thought_field] = joined(self.thoughts)
        if any(call.extra for call in self.calls):
            data["calls"] = [{"extra_content": c.extra} if c.extra else {} for c in self.calls]
        return data

    def _delta(self, delta: Json) -> None:
        name = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if thought := string(delta.get(name)):
            self._thought_field = name
            self.think(thought)
        for fragment in objects(delta.get("reasoning_details")):
            self._detail(fragment)
        content = delta.get("content") or delta.get("refusal")
        self._tags.feed(string(content))
        for part in objects(content):  # Mistral's form.
            for inner in objects(part.get("thinking")):
                self._thought_field = _CHUNKS
                self.think(inner.get("text"))
            self.say(part.get("text"))
        for fragment in objects(delta.get("tool_calls")):
            self._call(fragment)

    def _detail(self, fragment: Json) -> None:
        """OpenRouter streams a block as fragments of one type and index; a signature ends it."""
        last = self._details[-1][0] if self._details else {}
        same = last and all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if not same or last.get("signature") or "data" in fragment:
            self._details.append(({}, {}))
        detail, texts = self._details[-1]
        for key, value in fragment.items():
            if key in ("text", "summary"):
                texts.setdefault(key, []).append(string(value))
            elif value or key not in detail:
                detail[key] = value

    def _call(self, fragment: Json) -> None:
        index, call_id = count(fragment.get("index")), string(fragment.get("id"))
        name = string(dig(fragment, "function", "name"))
        arguments = dig(fragment, "function", "arguments")
        call = self._open.get(index)
        if call is None or _starts_another(call, call_id, name, arguments, index):
            if not (call_id or name or arguments):
                return
            call = self._open[index] = self._open[None] = PartialCall()
            self.calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.extra = call.extra or fragment.get("extra_content")
        self.extend(call, arguments)


def _starts_another(
    call: PartialCall, call_id: str, name: str, arguments: Any, index: int | None
) -> bool:
    """Gemini and others give parallel calls the same index or none, and sometimes no id."""
    if not (name and call.name):
        return False
    if name != call.name or (call_id and call_id != call.id):
        return True
    if index is None and not call_id:
        return True
    return bool(call.arguments) and _is_whole(arguments) and _is_whole(call.arguments[0])


def _is_whole(arguments: Any) -> bool:
    return isinstance(parse_json(arguments) if isinstance(arguments, str) else arguments, dict)


API = WireApi(
    path="/chat/completions",
    items_key="messages",
    items=_items,
    fields=_fields,
    reader=_ChatReader,
    reply_cap=32_000,
)
