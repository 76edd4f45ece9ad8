"""What a wire protocol must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gptcompact.events import Emit
from gptcompact.messages import Json, ToolSpec
from gptcompact.providers.apis.reader import ReplyReader
from gptcompact.providers.arrange import WireMessage
from gptcompact.providers.presets import Dialect


@dataclass(frozen=True)
class Parameters:
    """All that a request says beside its messages."""

    model: str
    system: str  # It is also the first message.
    tools: Sequence[ToolSpec]
    cap: int | None  # The most tokens in this reply.
    usual_cap: int  # The same in all of a conversation's requests.
    effort: str
    schema: Json | None
    cache_marker: Json | None


@dataclass(frozen=True)
class WireApi:
    """One API: how a request is written, and how its reply is read."""

    path: str
    items_key: str  # The field of the body that holds the messages.
    items: Callable[[Sequence[WireMessage], Dialect], list[Json]]
    fields: Callable[[Parameters, Dialect], Json]  # The rest of the body.
    reader: Callable[[Emit, Dialect], ReplyReader]
    reply_cap: int  # In tokens, unless the user sets one.
    needs_cap: bool = False
    last_events: tuple[str, ...] = ()  # The types of event that end a stream, beside `[DONE]`.
    headers: Callable[[str], dict[str, str]] | None = None  # From the key, if it has its own.
    mark_cache: Callable[[list[Json], Json], None] | None = None  # Changes the newest items.
    images_in_results: bool = False


def function(tool: ToolSpec, schema_key: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_key: dict(tool.parameters)}


def named_schema(schema: Json, dialect: Dialect) -> Json:
    """An answer's schema as both of OpenAI's APIs take it."""
    return {"name": "answer", "schema": schema, "strict": dialect.schema == "strict"}
