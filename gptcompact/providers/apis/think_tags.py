"""Telling thoughts from the answer, where a model puts them first in its text, between tags."""

from collections.abc import Callable

_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thought")}
_LONGEST_LEAD = 64  # Characters of blank space before a tag.


class ThinkTags:
    """Passes streamed text on to `say` or `think`, and holds back what may be half a tag."""

    def __init__(self, say: Callable[[str], None], think: Callable[[str], None]) -> None:
        self._say, self._think = say, think
        self._take = self._opening
        self._held = ""
        self._closing = ""
        self._unclosed: list[str] = []  # All of the text, until the closing tag comes.

    def feed(self, text: str) -> None:
        text, self._held = self._held + text, ""
        self._take(text)

    def end(self, whole: bool) -> None:
        """A whole reply whose tag never closed was an answer after all."""
        if self._unclosed and not whole:
            self._think(self._held)
        else:
            self._say("".join([*self._unclosed, self._held]))
        self._held, self._unclosed = "", []

    def _opening(self, text: str) -> None:
        start = text.lstrip()
        if tag := next(filter(start.startswith, _TAGS), ""):
            self._take, self._closing, self._unclosed = self._inside, _TAGS[tag], [tag]
            self._inside(start.removeprefix(tag))
        elif len(text) < _LONGEST_LEAD and any(tag.startswith(start) for tag in _TAGS):
            self._held = text
        else:
            self._take = self._answer
            self._say(text)

    def _inside(self, text: str) -> None:
        thought, closed, rest = text.partition(self._closing)
        if closed:
            self._take, self._unclosed = self._after, []
            self._think(thought)
            self._after(rest)
            return
        at = text.rfind("<")
        if at >= 0 and self._closing.startswith(text[at:]):
            thought, self._held = text[:at], text[at:]
        self._unclosed.append(thought)
        self._think(thought)

    def _after(self, text: str) -> None:
        if text := text.lstrip():
            self._take = self._answer
            self._say(text)

    def _answer(self, text: str) -> None:
        self._say(text)
