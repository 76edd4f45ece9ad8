"""Putting a streamed reply together: the part that all APIs share."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from gptcompact.events import Emit, ReasoningDelta, TextDelta
from gptcompact.messages import Json, Message, Reasoning, ToolCall, Usage
from gptcompact.providers.exchange import Finish
from gptcompact.providers.faults import Fault
from gptcompact.providers.loose import count, dig
from gptcompact.providers.presets import Dialect
from gptcompact.text import encodable
from gptcompact.tokens import estimate

_TICKS_PER_DOLLAR = 10**10  # xAI's unit of cost.
_FINISHES: dict[Finish, tuple[str, ...]] = {
    "stop": (
        *("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"),
        *("tool_calls", "tool_call", "tool_use", "function_call"),
    ),
    "length": (
        *("length", "model_length", "max_tokens", "max_output_tokens"),
        "model_context_window_exceeded",
    ),
    "paused": ("pause_turn",),
}
_WORTH_ANOTHER_TRY = (  # The server failed, or the model garbled a call.
    *("error", "insufficient_system_resource", "abort", "schema_enforcement_failed"),
    *("malformed_", "unexpected_tool_call"),
)
_ABSURD_DOLLARS = 1e6


@dataclass
class PartialCall:
    """A tool call that is still streaming in."""

    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Any = None  # Gemini's signature.


def joined(pieces: list[str]) -> str:
    """Also mends a character whose two UTF-16 halves came in different chunks."""
    return encodable("".join(pieces))


class ReplyReader(ABC):
    """Takes the events of one reply, tells listeners of its text, and builds its message."""

    def __init__(self, emit: Emit, dialect: Dialect) -> None:
        self._emit = emit
        self._dialect = dialect
        self.text: list[str] = []
        self.thoughts: list[str] = []
        self.calls: list[PartialCall] = []
        self.written = 0  # Characters of text, thoughts and arguments.
        self.finish: Finish | None = None
        self.reason = ""  # The server's word for the finish.
        self.failure: Fault | None = None  # Raised at the stream's end, as the usage comes last.
        self.usage: Usage | None = None
        self.cache_writes = 0
        self.long_cache_writes = 0  # Those of them that are kept for an hour.
        self.thought_tokens = 0

    @abstractmethod
    def feed(self, event: Json) -> None:
        """Take one event of the stream, or a whole reply from a server that does not stream."""

    @abstractmethod
    def replay(self) -> Json:
        """What the provider may want back with this reply."""

    def say(self, text: Any) -> None:
        if text and isinstance(text, str):
            self.text.append(text)
            self.written += len(text)
            self._emit(TextDelta(text))

    def think(self, text: Any) -> None:
        if text and isinstance(text, str):
            self.thoughts.append(text)
            self.written += len(text)
            self._emit(ReasoningDelta(text))

    def extend(self, call: PartialCall, arguments: Any) -> None:
        """Arguments come as JSON text, or as an object."""
        if isinstance(arguments, dict):
            arguments = json.dumps(arguments, ensure_ascii=False)
        if arguments:
            call.arguments.append(arguments if isinstance(arguments, str) else repr(arguments))
            self.written += len(call.arguments[-1])

    def end(self, reason: str, problem: Any = None) -> None:
        """Only a reason that is known to be good is a success."""
        self.reason, word = reason, reason.lower()
        self.finish = next((kind for kind, words in _FINISHES.items() if word in words), "filtered")
        if any(sign in word for sign in _WORTH_ANOTHER_TRY):
            self.failure = Fault.in_stream(problem or f"the reply ended with {reason}")

    def count(self, usage: Any, into: str, out: str) -> None:
        """Read usage in OpenAI's form. `into` and `out` are the API's words for the two sides."""
        read, wrote = count(dig(usage, f"{into}_tokens")), count(dig(usage, f"{out}_tokens"))
        if read is None or wrote is None:
            return
        details = usage.get(f"{into}_tokens_details")
        cached = count(dig(details, "cached_tokens")) or count(usage.get("prompt_cache_hit_tokens"))
        self.cache_writes = count(dig(details, "cache_write_tokens")) or 0
        self.thought_tokens = count(dig(usage, f"{out}_tokens_details", "reasoning_tokens")) or 0
        # Gemini bills its thoughts as output, but counts them only in the total.
        wrote = max(wrote, (count(usage.get("total_tokens")) or 0) - read)
        self.usage = Usage(read, min(cached or 0, read), wrote, stated_cost(usage))

    def message(self, provider: str, model: str, used_ids: Collection[str]) -> Message:
        """A reply that the provider stopped for its own reasons has no calls, so none can run."""
        if self.finish == "filtered":
            return Message("assistant", joined(self.text))
        reasoning = None
        if data := self.replay():
            # Hidden thoughts come back encrypted, which never makes them shorter.
            room = min(self.thought_tokens, len(repr(data))) or estimate("".join(self.thoughts))
            reasoning = Reasoning(provider, model, data, room)
        calls = tuple(self._finished_calls(used_ids))
        return Message("assistant", joined(self.text), calls, reasoning=reasoning)

    def _finished_calls(self, used_ids: Collection[str]) -> Iterator[ToolCall]:
        used = set()
        for call in self.calls:
            fresh = call.id.strip() and call.id not in used and call.id not in used_ids
            call_id = joined([call.id]) if fresh else f"call_{os.urandom(8).hex()}"
            used.add(call_id)
            arguments = joined(call.arguments).strip()
            empty = arguments in ("", "null")  # The second is Groq's word for no arguments.
            yield ToolCall(call_id, joined([call.name]), "{}" if empty else arguments)


def stated_cost(usage: Json) -> float | None:
    """The whole bill in dollars, where the server states it."""
    if (ticks := count(usage.get("cost_in_usd_ticks"))) is not None:
        return ticks / _TICKS_PER_DOLLAR
    cost = _dollars(usage.get("cost"))
    if usage.get("is_byok") is not True:
        return cost
    # With the user's own key, OpenRouter's `cost` is only its fee.
    upstream = _dollars(dig(usage, "cost_details", "upstream_inference_cost"))
    return None if upstream is None else upstream + (cost or 0)


def _dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _ABSURD_DOLLARS else None
