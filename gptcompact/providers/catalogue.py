"""Windows and prices of hosted models, from the data that ships with genai-prices."""

from typing import TYPE_CHECKING

from gptcompact.messages import Usage
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import Limits
from gptcompact.providers.presets import OPENAI

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_OPENAI_REPLY = 128_000  # From GPT-5 on, this much of the window is closed to input.
_OPENAI_WINDOW = 400_000  # A smaller window has no closed part.


def limits(endpoint: Endpoint) -> Limits | None:
    entry = _look_up(endpoint, Usage())
    if not (window := entry and entry.model.context_window):
        return None
    name = endpoint.model.removeprefix(f"{OPENAI.name}/")
    capped = name.startswith("gpt-") and not name.startswith("gpt-4") and window >= _OPENAI_WINDOW
    return Limits(window, window - _OPENAI_REPLY * capped, "catalogue")


def price(endpoint: Endpoint, usage: Usage, writes: int = 0, long_writes: int = 0) -> float | None:
    """`writes` of the input's tokens went into the cache, `long_writes` of those for an hour."""
    entry = _look_up(endpoint, usage, writes, long_writes)
    return float(entry.total_price) if entry else None


def _look_up(
    endpoint: Endpoint, usage: Usage, writes: int = 0, long_writes: int = 0
) -> "PriceCalculation | None":
    if not (provider := endpoint.catalogue):
        return None
    import genai_prices

    cached = min(usage.cached, usage.input)
    writes = min(writes, usage.input - cached)
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=cached,
        cache_write_tokens=writes,
        cache_write_1h_tokens=min(long_writes, writes) or None,
        output_tokens=usage.output,
    )
    try:
        return genai_prices.calc_price(counts, endpoint.model, provider_id=provider)
    except (LookupError, ValueError):
        return None
