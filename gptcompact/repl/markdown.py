"""Markdown as it streams in. Each character is drawn once, so the cost is linear."""

import re
from dataclasses import dataclass

from gptcompact.repl.code import Code
from gptcompact.repl.inline import settled_length, styled
from gptcompact.repl.screen import BOLD, DIM, UNDERLINE, Screen
from gptcompact.repl.table import Table
from gptcompact.text import printable

_LONGEST_HELD = 2_000  # A longer line is neither a fence nor a table's row.
_ITEM = r"(?:[-*+]|\d{1,9}[.)]) +"
_FENCE = re.compile(rf"(?P<indent>\s*+(?:{_ITEM})?)(?P<marks>`{{3,}}+|~{{3,}}+)(?P<info>[^`]*)")
_START = re.compile(
    rf"(?P<indent>[ \t]*)(?P<quotes>(?:>(?: |$)){{0,8}})"
    rf"(?:(?P<heading>#{{1,6}}) +|(?P<item>{_ITEM}))?"
)
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
# What these lines are is not known before they end, or before something else than a mark comes.
_UNDECIDED = re.compile(rf"[\s\d#>*+_.)`~$\\[-]*+|\s*+\|.*|\s*+(?:{_ITEM})?(?:```|~~~).*")
_UNDECIDED_IN_CODE = re.compile(r"[\s`~$\\\]]*")
_FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}  # By the line that opens a formula.
_LANGUAGE = re.compile(r"[\w+#-]*")
_HEADINGS = {"": (), "#": (BOLD, UNDERLINE)}
_CODE_INDENT = 4
_RULE_COLUMNS = 40


@dataclass(frozen=True)
class _Prose:
    """Draws one line of a paragraph, a heading, a list or a quotation."""

    screen: Screen
    indent: str
    styles: tuple[str, ...]

    def draw(self, text: str, ends: bool) -> str:
        """Show a part of the line. Returns what has to wait for more."""
        cut = len(text) if ends else settled_length(text)
        self.screen.flow(styled(self.screen, text[:cut], *self.styles), self.indent)
        if ends:
            self.screen.write("\n")
        return text[cut:]


@dataclass(frozen=True)
class _Fenced:
    """A block of code or a formula that is open. `marks` will close it."""

    marks: str
    indent: int
    code: Code

    def is_closed_by(self, line: str) -> bool:
        marks, indent = line.strip(), len(line) - len(line.lstrip())
        only_marks = marks.startswith(self.marks) and not marks.strip(self.marks)
        return only_marks and indent < self.indent + _CODE_INDENT

    def dedented(self, line: str) -> str:
        return line[: self.indent].lstrip() + line[self.indent :]


class Markdown:
    """Draws one reply: `feed` it the pieces, then `close` it."""

    def __init__(self, screen: Screen, style: str = "") -> None:
        self.style = style
        self.held = ""  # The end of the text, whose look depends on what follows.
        self._screen = screen
        self._return = ""  # A carriage return, whose line feed may be in the next piece.
        self._line: _Prose | Code | Table | None = None  # What draws the present line.
        self._fenced: _Fenced | None = None
        self._table: Table | None = None
        self._in_list = False
        self._blank = True  # Empty lines have come, or the reply has just begun.

    def feed(self, text: str) -> None:
        text = self._return + text
        self._return = "\r" if text.endswith("\r") else ""
        text = printable(text.removesuffix("\r"))
        if self._screen.dumb:  # Without styles, the marks are the best that can be shown.
            self._screen.write(text)
            return
        *lines, rest = (self.held + text).split("\n")
        for line in lines:
            self._advance(line, True)
        self.held = self._advance(rest, False)

    def close(self) -> None:
        if self.held or self._line:
            self.held = self._advance(self.held, True)
        self._end_table()
        self._screen.end_line()

    def _advance(self, text: str, ends: bool) -> str:
        if self._line is None:
            undecided = _UNDECIDED_IN_CODE if self._fenced else _UNDECIDED
            if not ends and len(text) <= _LONGEST_HELD and undecided.fullmatch(text):
                return text
            text = self._begin_code(self._fenced, text) if self._fenced else self._begin(text, ends)
        held = self._line.draw(text, ends) if self._line else ""
        if ends:
            self._line = None
        return held

    def _begin_code(self, fenced: _Fenced, text: str) -> str:
        if len(text) <= _LONGEST_HELD and fenced.is_closed_by(text):
            self._screen.line(text.strip(), DIM)
            self._fenced = None
        else:
            self._line = fenced.code
        return fenced.dedented(text)

    def _begin(self, text: str, ends: bool) -> str:
        """Choose what draws the line, if anything is left to draw. Returns the text for it."""
        whole = ends and len(text) <= _LONGEST_HELD
        is_row = whole and text.lstrip().startswith("|")
        if not is_row:
            self._end_table()
        after_blank, self._blank = self._blank, not text.strip()
        if self._blank:
            return ""
        if after_blank:
            self._screen.gap()
        if is_row:
            self._line = self._table = self._table or Table(self._screen, self.style)
        elif whole and (fence := _FENCE.fullmatch(text)):
            self._open(fence)
        elif whole and (end := _FORMULA_ENDS.get(text.strip())):
            self._screen.line(text.strip(), DIM)
            self._fenced = _Fenced(end, len(text) - len(text.lstrip()), Code(self._screen))
        elif whole and _RULE.fullmatch(text):
            self._screen.line("─" * min(self._screen.width - 1, _RULE_COLUMNS), DIM)
        else:
            return self._begin_prose(text)
        return text

    def _open(self, fence: re.Match[str]) -> None:
        self._screen.line(fence[0].strip(), DIM)
        language = _LANGUAGE.findall(fence["info"].strip())[0]
        self._fenced = _Fenced(fence["marks"], len(fence["indent"]), Code(self._screen, language))

    def _begin_prose(self, text: str) -> str:
        start = _START.match(text)
        assert start
        indent, item = start["indent"].expandtabs(_CODE_INDENT), start["item"] or ""
        if len(indent) >= _CODE_INDENT and not self._in_list:
            self._line = Code(self._screen)
            return text
        self._in_list = bool(item or (indent and self._in_list))
        quotes = self._screen.paint("│ " * start["quotes"].count(">"), DIM)
        margin = indent[: self._screen.width // 2] + quotes
        self._screen.write(margin + ("•" + item[1:] if item[:1] in ("-", "*") else item))
        styles = (self.style, *_HEADINGS.get(start["heading"] or "", (BOLD,)))
        self._line = _Prose(self._screen, margin + " " * len(item), styles)
        return text[start.end() :]

    def _end_table(self) -> None:
        if self._table:
            self._table.close()
        self._table = None
