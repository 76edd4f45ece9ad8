"""A request as bytes, in any API."""

import json
import threading
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

from gptcompact.messages import Json, Message, ToolSpec
from gptcompact.providers.apis.interface import Parameters, function
from gptcompact.providers.arrange import Arranger, WireMessage
from gptcompact.providers.caps import usual_cap
from gptcompact.providers.controls import merged
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import Request
from gptcompact.providers.presets import OPENAI, OPENROUTER, Dialect
from gptcompact.providers.signatures import is_void
from gptcompact.providers.totals import RequestTotals

_CACHE_MARKER = {"type": "ephemeral"}
_CACHE_KEY_CHARS = 32


@dataclass(frozen=True)
class Attempt:
    """A request, and the way in which it is put to a server."""

    request: Request
    endpoint: Endpoint
    dialect: Dialect
    window: int | None = None  # Only if it is known.
    resumed: bool = False  # The last message is a paused reply, for the model to go on with.


class RequestBody(NamedTuple):
    """A request's bytes, with the measures that were taken in encoding it."""

    data: bytes
    totals: RequestTotals
    size: int  # The bytes of its text and its tools.
    cap: int | None  # On the reply, if the server is told one.
    digest: str  # Of all that a signature on the reply would cover.


class Encoder:
    """Turns requests into bytes. Only the messages that are new since the last are encoded."""

    def __init__(self) -> None:
        self._last: _Encoded | None = None
        self._lock = threading.Lock()

    def encode(self, attempt: Attempt) -> RequestBody:
        request, endpoint, dialect = attempt.request, attempt.endpoint, attempt.dialect
        messages, tools = tuple(request.messages), tuple(request.tools) if dialect.tools else ()
        form = (endpoint, dialect, tools)
        with self._lock:  # It is taken out meanwhile, so Ctrl-C cannot leave it half extended.
            last, self._last = self._last, None
        if not (last and last.form == form and messages[: len(last.messages)] == last.messages):
            last = _Encoded(*form)
        newest, digest = last.extend(messages, attempt.resumed)
        settled, totals, size = last.settled, last.totals, last.totals.size + last.tools_size
        wanted = _parameters(attempt, tools, last.system, size)
        items = endpoint.wire.items(newest, dialect)
        self._last = last
        if wanted.cache_marker and endpoint.wire.mark_cache:
            endpoint.wire.mark_cache(items, wanted.cache_marker)
        head, key = _serialised(_fields(attempt, wanted)), endpoint.wire.items_key.encode()
        data = b"".join([head[:-1], b',"%s":[' % key, settled, _serialised(items)[1:], b"}"])
        return RequestBody(data, totals, size, wanted.cap, digest)


def _parameters(
    attempt: Attempt, tools: tuple[ToolSpec, ...], system: str, size: int
) -> Parameters:
    request, endpoint, dialect = attempt.request, attempt.endpoint, attempt.dialect
    usual = min(endpoint.reply_cap, dialect.largest_cap or endpoint.reply_cap)
    cap = request.max_tokens or usual_cap(endpoint, size, attempt.window)
    # Writing to the cache costs extra, so a request that nothing will extend is not marked.
    marker = endpoint.controls.options.get("cache_control", _CACHE_MARKER)
    return Parameters(
        model=endpoint.model,
        system=system,
        tools=tools,
        cap=cap and min(cap, dialect.largest_cap or cap),
        usual_cap=usual,
        effort=endpoint.controls.effort,
        schema=None if dialect.schema == "none" else request.schema,
        cache_marker=marker if request.cache_key and dialect.cache_markers else None,
    )


def _fields(attempt: Attempt, wanted: Parameters) -> Json:
    endpoint, dialect, cache_key = attempt.endpoint, attempt.dialect, attempt.request.cache_key
    fields = {"stream": True, **endpoint.wire.fields(wanted, dialect), **dialect.extras}
    if cache_key and dialect.cache_key:  # Short enough for all, and tells them nothing.
        fields[dialect.cache_key] = sha256(ascii(cache_key).encode()).hexdigest()[:_CACHE_KEY_CHARS]
    fields = merged(fields, endpoint.controls.options)
    return {"model": endpoint.model} | {k: v for k, v in fields.items() if v is not None}


class _Encoded:
    """The messages of the last request. All but those of its last step are kept as bytes."""

    def __init__(self, endpoint: Endpoint, dialect: Dialect, tools: tuple[ToolSpec, ...]) -> None:
        self.form = (endpoint, dialect, tools)
        self.messages: tuple[Message, ...] = ()
        self.totals = RequestTotals()
        self.system = ""
        self.settled = b""  # Items, each followed by a comma.
        self._newest: list[WireMessage] = []  # They are final, but may still get a cache marker.
        self._arranger = Arranger(dialect, bool(tools))
        start = _serialised([endpoint.api, dialect.signatures_refused, *map(function, tools)])
        self.tools_size = len(start)
        self._digest = sha256(start).hexdigest()

    def extend(self, messages: tuple[Message, ...], resumed: bool) -> tuple[list[WireMessage], str]:
        """What follows `settled`, and the digest of the whole."""
        new = messages[len(self.messages) :]
        for message in new:
            self._arranger.add(message)
        self.messages, self.totals = messages, self.totals.plus(new)
        final, ending = self._arranger.take_final(), self._arranger.ending(resumed)
        if (first := (final or ending)[0]).role == "system":
            self.system = first.text
        self._digest = self._drop_void_thoughts(final, self._digest)
        self._settle([*self._newest, *final])
        return [*self._newest, *ending], self._drop_void_thoughts(ending, self._digest)

    def _settle(self, final: list[WireMessage]) -> None:
        ends = [at + 1 for at, message in enumerate(final) if message.role == "assistant"]
        cut = ends[-2] if len(ends) > 1 else 0
        if cut:
            endpoint, dialect, _ = self.form
            self.settled += _serialised(endpoint.wire.items(final[:cut], dialect))[1:-1] + b","
        self._newest = final[cut:]

    def _drop_void_thoughts(self, messages: list[WireMessage], digest: str) -> str:
        """Takes the digest of what precedes these messages, and gives the one after them."""
        endpoint, dialect, _ = self.form
        maker = (endpoint.name, endpoint.model) if dialect.takes_reasoning else None
        for m in messages:
            made = m.reasoning
            if made and ((made.provider, made.model) != maker or is_void(made, digest)):
                m.reasoning = None
            calls = [(call.id, call.name, call.arguments) for call in m.calls]
            said = (digest, m.role, m.parts, m.images, calls, m.call_id, bool(m.reasoning))
            digest = sha256(_serialised(said)).hexdigest()
        return digest


def _serialised(body: object) -> bytes:
    from pydantic_core import PydanticSerializationError, to_json  # The SDK's; four times as fast.

    try:
        return to_json(body)
    except PydanticSerializationError:  # Half a surrogate pair, which no server takes either.
        return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(
            "utf-8", "replace"
        )


def dialect_for(endpoint: Endpoint) -> Dialect:
    """What to try first."""
    preset, dialect = endpoint.preset, endpoint.preset.dialect
    # Other servers of the Responses API take only text as a result.
    if endpoint.wire.images_in_results or (preset is OPENAI and endpoint.api == "responses"):
        dialect = replace(dialect, images_in_results=True)
    if preset is OPENROUTER and "claude" in endpoint.model and not endpoint.wire.mark_cache:
        dialect = replace(dialect, extras={**dialect.extras, "cache_control": _CACHE_MARKER})
    return dialect
