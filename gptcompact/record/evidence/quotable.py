"""A source laid out as the lines that may be quoted from it."""

import re
from dataclasses import dataclass, replace

from gptcompact.entries import Excerpt
from gptcompact.record.evidence.sources import File, Source
from gptcompact.record.format import GAP, JUMP, MARKS, quote

_GUTTER = re.compile(r"\d+[:\t→-]\s*(?!\d)|[-+>]\s+")
_HIT = re.compile(r"\d+[:-]")
_DEFINITION = re.compile(
    r"\s*(?:async |pub |static )*(?:def|fn|func|function|public|private|protected) [^(]*\("
)
_LOOK_BACK = 300  # Lines.
_BARE_CHARS = 3  # A line this short is a bracket or the like.


@dataclass(frozen=True, slots=True, eq=False)
class Quotable:
    """A source's lines as they would be quoted."""

    source: Source
    lines: list[str]  # Those of a call's arguments first.
    keys: list[str]  # The same without indentation or a number in front, to tell repeats by.

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, File)

    @property
    def is_numbered(self) -> bool:
        return bool(self.source.head.path)

    def quoted(self, line: int) -> str:
        return quote(self.lines[line], line + 1 if self.is_numbered else 0) + "\n"

    def heading(self, line: int) -> int | None:
        """The line that says where this one belongs: its definition, or the path above a hit."""
        above = range(line - 1, max(line - _LOOK_BACK, len(self.source.arguments) - 1), -1)
        if self.is_file:
            return self._definition(_depth(self.lines[line]), above)
        if not _HIT.match(self.lines[line]):
            return None
        paths = (n for n in above if len(self.lines[n]) >= _BARE_CHARS)
        return next((n for n in paths if not _HIT.match(self.lines[n])), None)

    def excerpt(self, chosen: set[int], names: list[str]) -> Excerpt:
        head, given = replace(self.source.head, names=tuple(names)), len(self.source.arguments)
        if self.is_numbered:
            order = sorted(chosen)
            lines = tuple(self.lines[n] for n in order)
            return replace(head, lines=lines, numbers=tuple(n + 1 for n in order))
        arguments = self._with_gaps(chosen, range(given)) or ((GAP,) if given else ())
        lines = self._with_gaps(chosen, range(given, len(self.lines)))
        return replace(head, arguments=arguments, lines=lines)

    def _with_gaps(self, chosen: set[int], span: range) -> tuple[str, ...]:
        lines: list[str] = []
        expected = span.start
        for n in sorted(n for n in chosen if n in span):
            if skipped := self.lines[expected:n]:
                lines.append(JUMP if lines and JUMP in skipped else GAP)
            lines.append(self.lines[n])
            expected = n + 1
        return (*lines, GAP) if lines and any(self.keys[expected : span.stop]) else tuple(lines)

    def _definition(self, depth: int, above: range) -> int | None:
        for n in above if depth else ():
            line = self.lines[n]
            if line in MARKS:
                break
            if len(self.keys[n]) > _BARE_CHARS and _depth(line) < depth:
                depth = _depth(line)
                if not depth or _DEFINITION.match(line):
                    return n
        return None


def lay_out(source: Source, removed: dict[str, int]) -> Quotable:
    """Output no longer shows the lines that left their file after it was printed."""
    lines = source.arguments + source.body()
    keys = list(map(str.strip, lines))
    if not isinstance(source, File):
        for n in range(len(source.arguments), len(lines)):
            if found := _GUTTER.match(keys[n]):
                keys[n] = keys[n][found.end() :]
            if removed.get(keys[n], 0) > source.seen and len(keys[n]) > _BARE_CHARS:
                lines[n] = keys[n] = GAP
    return Quotable(source, lines, keys)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
