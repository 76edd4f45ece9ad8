"""What the user set for a model's requests: effort, a cap on replies, and any other field."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gptcompact.config import ModelChoice
from gptcompact.errors import UsageFailure
from gptcompact.messages import Json

DEFAULT_EFFORT = "default"  # Kept in a conversation, so that the file's effort does not return.
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_OWN_FIELDS = ("model", "messages", "input")


@dataclass(frozen=True)
class Controls:
    """The user's settings for requests, as they are sent."""

    effort: str = ""
    max_reply: int | None = None
    options: Json = field(default_factory=dict)


def controls_of(choice: ModelChoice, provider_options: Mapping[str, Any]) -> Controls:
    """A cap among the options counts as `--max-reply`, so that summaries keep their own."""
    options = merged(provider_options, choice.options)
    if taken := next((name for name in _OWN_FIELDS if options.get(name) is not None), None):
        raise UsageFailure(f"The option {taken} cannot be set: the conversation fills that field.")
    caps = [options.pop(name) for name in _CAP_FIELDS if type(options.get(name)) is int]
    cap = next((cap for cap in (choice.max_reply, *caps) if cap and cap > 0), None)
    return Controls(effort_to_send(choice.effort), cap, options)


def effort_to_send(effort: str) -> str:
    return "" if effort == DEFAULT_EFFORT else effort


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    """Objects are merged at every depth; any other value replaces the one below it."""
    both = {
        key: merged(base[key], value)
        for key, value in over.items()
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
    }
    return {**base, **over, **both}
