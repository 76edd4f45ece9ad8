"""A command-line chat whose conversations never run out of context."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gptcompact.errors import BudgetTooSmall, Failure, LimitReached, UsageFailure

if TYPE_CHECKING:
    from gptcompact.batch.chat import Chat
    from gptcompact.batch.result import RunResult

__all__ = [
    "BudgetTooSmall",
    "Chat",
    "Failure",
    "LimitReached",
    "RunResult",
    "UsageFailure",
    "compact",
]


def __getattr__(name: str) -> Any:
    """`Chat` needs most of the package, so it is imported when it is first named."""
    if name not in ("Chat", "RunResult"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gptcompact.batch import chat

    return getattr(chat, name)


def compact(
    messages: Sequence[Mapping[str, Any]],
    budget: int,
    *,
    focus: str = "",
    ask: Callable[[list[dict[str, Any]]], str] | None = None,
) -> list[dict[str, Any]]:
    """Compact OpenAI chat messages to at most `budget` tokens.

    `ask` takes OpenAI messages and returns a model's text, so that your own model writes the notes.
    Without it, or with a warning if it fails, rules choose what stays: no model, no key.

    Messages that already fit come back unchanged. Raises BudgetTooSmall when the system message
    leaves no room, and Failure for messages of the wrong shape.
    """
    from gptcompact.compaction.standalone import compact_items  # Keeps `--help` quick.

    return compact_items(messages, budget, focus, ask)
