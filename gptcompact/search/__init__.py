"""Find passages in the whole history, and read any original in pages. See docs/recall.md."""

from typing import TYPE_CHECKING, Any

from gptcompact.search.pages import Page, message_text, page

if TYPE_CHECKING:
    from gptcompact.search.index import Index
    from gptcompact.search.ranking import Hit

__all__ = ["Hit", "Index", "Page", "message_text", "page"]


def __getattr__(name: str) -> Any:
    """A short chat searches nothing, so the index is imported when it is first named."""
    if name not in ("Hit", "Index"):
        raise AttributeError(name)
    from gptcompact.search import index

    return getattr(index, name)
