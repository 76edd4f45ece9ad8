"""What goes to a model, what comes back, and how that can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gptcompact.errors import Failure
from gptcompact.messages import Json, Message, ToolSpec, Usage

Finish = Literal[
    "stop",
    "length",
    "filtered",  # The provider stopped the reply: a filter, a refusal, or a reason unknown to us.
    "paused",  # It wants the reply back in order to go on. `Model.ask` does that.
]
LimitSource = Literal["flag", "server", "catalogue", "assumed"]


@dataclass(frozen=True)
class Request:
    """What a model is asked, in no API's form."""

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    max_tokens: int | None = None  # In place of the model's usual cap.
    cache_key: str = ""  # The same for requests that share a prefix; empty if none will.
    attempts: int = 10  # At most; only a rate limit is given this many.
    schema: Json | None = None  # A JSON Schema for the answer, where the provider can enforce one.


@dataclass(frozen=True)
class Response:
    """A model's whole reply, and how it ended."""

    message: Message
    finish: Finish
    usage: Usage | None  # As reported, however absurd.
    characters_sent: int  # In the request's messages, to judge the usage by.
    characters_written: int = 0  # With thoughts, to estimate a usage that is missing.


@dataclass(frozen=True)
class Limits:
    """A model's window in tokens, and where that figure came from."""

    window: int
    input: int  # Some providers cap the input below the window.
    source: LimitSource


class ProviderError(Failure):
    """A request failed for good."""


class Overflow(Failure):
    """The request is too large. Only a smaller one can succeed."""

    def __init__(
        self, text: str, limit: int | None = None, size: int | None = None, is_window: bool = True
    ) -> None:
        super().__init__(text)
        self.limit = limit
        self.size = size
        self.is_window = is_window  # False for a limit on tokens a minute.
