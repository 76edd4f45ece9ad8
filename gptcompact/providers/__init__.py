"""Every model behind one interface. The SDK is imported when the first request needs it."""

from gptcompact.providers.exchange import (
    Limits,
    Overflow,
    ProviderError,
    Request,
    Response,
)
from gptcompact.providers.model import Model
from gptcompact.providers.selection import connect, is_configured, key_names

__all__ = [
    "Limits",
    "Model",
    "Overflow",
    "ProviderError",
    "Request",
    "Response",
    "connect",
    "is_configured",
    "key_names",
]
