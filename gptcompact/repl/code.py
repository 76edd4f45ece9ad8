"""Code, highlighted a line at a time. Nothing is added to it, so it copies as it was written."""

from itertools import groupby
from typing import Any

from gptcompact.repl.screen import BLUE, CYAN, DIM, GREEN, MAGENTA, RED, Screen, width_of

_LONGEST_LEXED = 500  # Some lexers take quadratic time on a long line.
_STYLES = (
    ("Token.Comment", DIM),
    ("Token.Keyword", MAGENTA),
    ("Token.Operator.Word", MAGENTA),
    ("Token.Literal.String", GREEN),
    ("Token.Literal.Number", CYAN),
    ("Token.Name.Builtin", CYAN),
    ("Token.Name.Function", BLUE),
    ("Token.Name.Class", BLUE),
    ("Token.Name.Tag", BLUE),
    ("Token.Generic.Inserted", GREEN),
    ("Token.Generic.Deleted", RED),
    ("Token.Generic.Subheading", CYAN),
)


def find_lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]
    from pygments.util import ClassNotFound  # type: ignore[import-untyped]

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


class Code:
    """Draws the lines of one block of code."""

    def __init__(self, screen: Screen, language: str = "") -> None:
        self._screen = screen
        self._lexer: Any = find_lexer(language) if language and screen.coloured else None
        self._styles: dict[object, str] = {}
        self._opener = ""  # The line that began a string or a comment which is still open.
        self._shown = ""  # The start of this line, if it outgrew the row before it ended.

    def draw(self, text: str, ends: bool) -> str:
        """Show a part of a line. Returns what has to wait for more."""
        if not (ends or self._shown or width_of(text.expandtabs()) >= self._screen.width - 1):
            return text
        self._screen.write(self._painted(text, ends) + "\n" * ends)
        self._shown = "" if ends else (self._shown + text)[: _LONGEST_LEXED + 1]
        return ""

    def _painted(self, text: str, ends: bool) -> str:
        if not self._lexer or len(self._shown + text) > _LONGEST_LEXED:
            return text
        before = self._opener + self._shown
        styles = self._style_of_each(f"{before}{text}\n")
        if len(styles) != len(before) + len(text) + 1:  # A few lexers drop or add text.
            return text
        if ends:
            self._opener = (self._opener or f"{self._shown}{text}\n") if styles[-1] else ""
        runs = groupby(zip(styles[len(before) :], text, strict=False), key=lambda pair: pair[0])
        return "".join(self._screen.paint("".join(c for _, c in run), s) for s, run in runs)

    def _style_of_each(self, source: str) -> list[str]:
        styles: list[str] = []
        for _, kind, text in self._lexer.get_tokens_unprocessed(source):
            if kind not in self._styles:
                self._styles[kind] = next((s for k, s in _STYLES if str(kind).startswith(k)), "")
            styles += [self._styles[kind]] * len(text)
        return styles
