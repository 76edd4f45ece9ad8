"""Every request passes through here, so that the limits of a run hold for all of them."""

import threading
from collections import deque
from dataclasses import dataclass, field, replace

from gptcompact.config import Settings
from gptcompact.errors import LimitReached
from gptcompact.events import Emit, Notice
from gptcompact.log.records import Charge, Purpose
from gptcompact.messages import Usage
from gptcompact.providers import Model, Request, Response
from gptcompact.text import dollars, plural
from gptcompact.tokens import (
    BYTES_PER_TOKEN,
    MOST_CHARS_PER_TOKEN,
    USUAL_CHARS_PER_TOKEN,
    size,
    tools_size,
    upper_bound,
)

_TEMPLATE_TOKENS = 2_000  # The most that a chat template is believed to add.
_IMAGE_TOKENS = 40_000
_PRICED_TOKENS = 1_000  # Of output, to learn the price of one.


@dataclass
class Ledger:
    """What a run has asked of models, and what that cost."""

    steps: int = 0  # Requests of every purpose.
    spent: Usage = field(default_factory=Usage)
    spent_on_summaries: Usage = field(default_factory=Usage)
    unsettled: deque[Charge] = field(default_factory=deque)
    _last: dict[str, Usage] = field(default_factory=dict)  # By model.
    _last_count: tuple[int, int] = (0, 0)  # The last request's tokens and its characters.
    _promised: float = 0  # The forecast for requests in flight.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def request(
        self,
        settings: Settings,
        model: Model,
        request: Request,
        purpose: Purpose,
        emit: Emit,
        above: int = 0,
    ) -> Response:
        """`above` is an earlier count of a shorter form of this context."""
        with self._lock:
            forecast = self._admit(settings, model, request)
            affordable = self._affordable(settings, model, request, forecast)
            self.steps += 1
            self._promised += forecast
        if affordable:
            request = replace(request, max_tokens=affordable)
        try:
            response = model.ask(request, emit, lambda usage: self._record(Charge(purpose, usage)))
        finally:
            with self._lock:
                self._promised -= forecast
        usage = response.usage
        believed = bool(usage and self._is_believed(usage, request, response, above))
        if not (usage and believed):
            usage = _estimated(model, request, response)
        self._last[model.label] = usage
        self._record(Charge(purpose, usage, believed and purpose == "chat" and usage.input > above))
        if affordable and response.finish == "length" and usage.output >= affordable:
            emit(Notice("The reply was stopped where it would have passed --max-cost.", "warning"))
        return response

    def _is_believed(self, usage: Usage, request: Request, response: Response, above: int) -> bool:
        """A server that gives different requests the same count is not counting."""
        (count, sent), now = self._last_count, (usage.input, response.characters_sent)
        self._last_count = now
        # An earlier run's count may be of this very request, which the cache then bears out.
        repeated = usage.input == count or (usage.input == above and not usage.cached)
        constant = repeated and (count, sent) != now
        return not constant and _is_plausible(usage, request, response, above)

    def _record(self, charge: Charge) -> None:
        with self._lock:
            self.spent += charge.usage
            if charge.purpose == "summary":
                self.spent_on_summaries += charge.usage
            self.unsettled.append(charge)

    def _admit(self, settings: Settings, model: Model, request: Request) -> float:
        """Raise at a limit. Returns what the request is likely to cost, where that matters."""
        if settings.max_steps is not None and self.steps >= settings.max_steps:
            raise LimitReached(
                f"Stopped after {plural(self.steps, 'step')}. Raise --max-steps to go further."
            )
        if settings.max_cost is None:
            return 0
        last = self._last.get(model.label, Usage(cost=0))
        if last.cost is None:
            raise LimitReached(
                f"The price of {model.label} is unknown, so --max-cost cannot hold. "
                "Limit the run with --max-steps instead."
            )
        growth = Usage(
            max(_guess(request) * BYTES_PER_TOKEN // USUAL_CHARS_PER_TOKEN - last.input, 0)
        )
        spent, forecast = self.spent.cost or 0, last.cost + (model.price(growth) or 0)
        if spent + self._promised + forecast > settings.max_cost:
            raise LimitReached(
                f"Stopped at {dollars(spent)}, as the next request would pass "
                f"{dollars(settings.max_cost)}. Raise --max-cost to go further."
            )
        return forecast

    def _affordable(
        self, settings: Settings, model: Model, request: Request, forecast: float
    ) -> int | None:
        """The most tokens that this reply may take, if that is less than its cap."""
        price = settings.max_cost is not None and model.price(Usage(output=_PRICED_TOKENS))
        if not price or settings.max_cost is None:
            return None
        spare = settings.max_cost - (self.spent.cost or 0) - self._promised - forecast
        # The forecast includes a reply as long as the last.
        tokens = self._last.get(model.label, Usage()).output + int(spare / price * _PRICED_TOKENS)
        return max(tokens, 1) if tokens < (request.max_tokens or model.reply_cap) else None


def _estimated(model: Model, request: Request, response: Response) -> Usage:
    """A cost that came with doubtful counts may still be right, so the higher one stands."""
    written = max(size([response.message], _rough), response.characters_written // BYTES_PER_TOKEN)
    guess = Usage(_guess(request), 0, written)
    costs = [model.price(guess), response.usage.cost if response.usage else None]
    return replace(guess, cost=max((cost for cost in costs if cost is not None), default=None))


def _rough(text: str) -> int:
    return upper_bound(text) // BYTES_PER_TOKEN


def _guess(request: Request) -> int:
    return size(request.messages, _rough) + tools_size(request.tools, _rough)


def _is_plausible(usage: Usage, request: Request, response: Response, above: int) -> bool:
    least = response.characters_sent // MOST_CHARS_PER_TOKEN
    # A small step from a believed count spares sizing the whole request again.
    near = usage.input <= above + _TEMPLATE_TOKENS
    sound = least <= usage.input and usage.cached <= usage.input and usage.output >= 0
    return sound and (near or usage.input <= _most(request))


def _most(request: Request) -> int:
    images = sum(len(message.images) for message in request.messages)
    return BYTES_PER_TOKEN * _guess(request) + _TEMPLATE_TOKENS + _IMAGE_TOKENS * images
