"""How full a log's context is. All figures are in the provider's tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gptcompact.log.reader import Log
from gptcompact.messages import Message
from gptcompact.tokens import Count, size

_REPLY_SHARE, _MOST_FOR_REPLY = 0.125, 32_000
_TARGET_OF_THRESHOLD = 0.375  # Compacting at 80% goes down to 30%.
_LEAST_SCALE, _MOST_SCALE = 0.8, 4.0  # A lower ratio on one kind of text would not hold on another.


@dataclass(frozen=True)
class Gauge:
    """The size of a context, beside the limits that apply to it."""

    window: int
    usable: int  # The window less room for the reply.
    fixed: int  # The system message, the tools, pins and open todos.
    threshold: int
    used: int
    reported: bool  # The provider counted all but the newest step.
    scale: float
    tools: int
    count: Count

    @property
    def target(self) -> int:
        return self.fixed + int((self.threshold - self.fixed) * _TARGET_OF_THRESHOLD)

    @property
    def handover_room(self) -> int:
        """Room beyond the target for a summary that should stay whole."""
        return (self.threshold - self.target) // 2

    @property
    def fits(self) -> bool:
        return self.used <= self.usable

    def with_more_fixed(self, tokens: int) -> "Gauge":
        """As if the fixed parts were larger by so much."""
        return replace(self, fixed=self.fixed + tokens, used=self.used + tokens)

    def size(self, messages: Sequence[Message]) -> int:
        return round(self.scale * size(messages, self.count))

    def request_size(self, messages: Sequence[Message]) -> int:
        return self.tools + self.size(messages)

    def for_messages(self, tokens: int) -> int:
        """The room that a request of this size leaves for messages, by our own count."""
        return int((tokens - self.tools) / self.scale)


def usable(window: int) -> int:
    return window - min(int(window * _REPLY_SHARE), _MOST_FOR_REPLY)


def gauge_of(log: Log, tools: int, count: Count, window: int, threshold: float) -> Gauge:
    """`tools` is the size of their schemas."""
    messages, state, scale = log.messages, log.state, log.state.scale
    known, covered = log.reported or (0, 0)
    totals = log.totals(count)
    if known:
        scale = bounded_scale(known / (tools + totals[covered]))
    used = (known or round(scale * tools)) + round(scale * (totals[-1] - totals[covered]))
    kept = [*state.pins, *(todo.text for todo in state.todos if todo.is_open)]
    fixed = round(scale * (tools + totals[min(len(messages), 1)] + sum(map(count, kept))))
    room = usable(window)
    return Gauge(
        window=window,
        usable=room,
        fixed=fixed,
        threshold=fixed + int((room - fixed) * threshold),
        used=used,
        reported=bool(known) and sum(m.role == "assistant" for m in messages[covered:]) <= 1,
        scale=scale,
        tools=round(scale * tools),
        count=count,
    )


def bounded_scale(scale: float) -> float:
    return round(min(max(scale, _LEAST_SCALE), _MOST_SCALE), 3)
