"""Where evidence comes from: calls with their output, and files as far as they are known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gptcompact.entries import Excerpt
from gptcompact.record.evidence.lines import plain_lines, wrapped
from gptcompact.record.format import GAP, JUMP
from gptcompact.text import line_end
from gptcompact.transcripts.edits import Edit

_GAPS = re.compile(rf"(?m)^{GAP}(?:\n{GAP}$)++")
_TELLING_CHARS = 8  # A shorter line may stand anywhere by chance.
_MOST_MISSES = 24  # After so many edits that match nothing, what was read is out of date,
_STILL_KNOWN = 8_000  # and only this many characters of the newest passages stay.
_FARTHEST = 20_000  # Lines. What is read beyond this is kept, but not in its place.


@dataclass(slots=True, eq=False)
class Source:
    """A call, an attachment or a note."""

    head: Excerpt  # How the record names it.
    worth: float = 0  # Of naming it at all.
    arguments: list[str] = field(default_factory=list)  # The lines of a call after the first.
    lines: list[str] = field(default_factory=list)
    heat: dict[str, float] = field(default_factory=dict)  # By a line's stripped text.
    verdict: dict[str, float] = field(default_factory=dict)  # Lines that say how it went.
    names: dict[str, float] = field(default_factory=dict)  # That an earlier record listed bare.
    seen: int = 0  # The step at which it last changed.

    def warm(self, lines: Iterable[str], weight: float) -> None:
        heat = self.heat
        for key in set(map(str.strip, lines)):
            heat[key] = heat.get(key, 0) + weight

    def body(self) -> list[str]:
        return self.lines


@dataclass(slots=True, eq=False)
class File(Source):
    """A file as the conversation has shown it, until the disk tells better."""

    text: str = ""  # With a gap for each line that has not been seen.
    loose: str = ""  # Passages whose place in it is unknown, each after a line break.
    misses: int = 0  # Edits whose old text was not found in it.
    as_numbered: dict[int, str] = field(default_factory=dict)  # As the model last saw each line.
    handled: bool = False  # Our own file tools read or changed it,
    printed: bool = False  # or a command of ours printed or wrote it.

    def body(self) -> list[str]:
        if self.head.path:
            return self.lines
        placed = stripped_lines(self.text) if self.loose else set()
        loose = [
            GAP if len(key := line.strip()) > _TELLING_CHARS and key in placed else line
            for line in self.loose.split("\n")[1:]
        ]
        passages = [self.text, *loose] if self.text else loose
        return wrapped(_GAPS.sub(GAP, "\n".join(passages)).split("\n"))

    def note(self, event: Excerpt) -> None:
        """A file that was changed is named so from then on, with the id of its last reading too."""
        now = self.head
        if event.kind == "read" and now.kind == "changed":
            self.head = replace(now, read_at=event.id, doubtful=False)
        else:
            read_at = now.id if now.kind == "read" else now.read_at
            changed = event.kind == "changed"
            self.head = replace(event, title=now.title, read_at=read_at if changed else "")

    def show(self, first: int, lines: list[str], *, whole: bool = False) -> None:
        """Take in lines that were read, from line number `first`, which is 0 if unknown."""
        if first:
            self.as_numbered.update(enumerate(lines, first))
        if whole:
            self.text, self.loose, self.names, self.misses = "\n".join(lines), "", {}, 0
        elif not 0 < first < _FARTHEST:
            self.add_loose([JUMP, *lines])
        elif "\n".join(["", *lines, ""]) not in self.text:
            known = self.text.split("\n") if self.text else []
            known += [GAP] * (first - 1 - len(known))
            known[first - 1 : first - 1 + len(lines)] = lines
            self.text = "\n".join(known)

    def add_loose(self, lines: Iterable[str]) -> None:
        self.loose += "\n".join(["", *lines])

    def apply(self, edit: Edit) -> tuple[set[str], list[str]]:
        """Returns the lines that the edit removed, stripped, and those that it wrote."""
        old, new = ("\n".join(plain_lines(text or "")) for text in (edit.old, edit.new))
        if edit.old is None:
            before, after = self.text + self.loose, new
            self.show(1, plain_lines(new), whole=True)
        elif before := self._replace(old, new, everywhere=edit.everywhere):
            after = before.replace(old, new)
        else:
            before, after = old, new
            self._forget(stripped_lines(old) - {""})
            self.add_loose([JUMP, *plain_lines(new)])
        return stripped_lines(before) - stripped_lines(after), plain_lines(after)

    def _replace(self, old: str, new: str, *, everywhere: bool) -> str:
        """Returns the whole lines that it touched, as they were."""
        self.text, placed = _replaced(self.text, old, new, everywhere=everywhere)
        self.loose, loose = _replaced(self.loose, old, new, everywhere=True)
        return "\n".join(placed + loose)

    def _forget(self, gone: set[str]) -> None:
        """The replaced text was seen only in part, so drop each line that may belong to it."""
        self.misses += bool(gone)
        if self.misses > _MOST_MISSES:
            newest = self.loose[-_STILL_KNOWN:]
            self.text, self.loose, self.misses = "", "".join(newest.partition("\n")[1:]), 0
        self.text, self.loose = _without(self.text, gone), _without(self.loose, gone)


def stripped_lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n")))


def _replaced(text: str, old: str, new: str, *, everywhere: bool) -> tuple[str, list[str]]:
    if not old or (at := text.find(old)) < 0:
        return text, []
    end = at + len(old)
    touched = [text[text.rfind("\n", 0, at) + 1 : line_end(text, end)]]
    if everywhere and old in text[end:]:
        return text.replace(old, new), touched + [n for n in text.split("\n") if old in n]
    return f"{text[:at]}{new}{text[end:]}", touched


def _without(text: str, gone: set[str]) -> str:
    if not (present := {key for key in gone if key in text}):
        return text
    parts = [key for key in present if len(key) > _TELLING_CHARS]
    return "\n".join(
        GAP if line.strip() in present or any(map(line.__contains__, parts)) else line
        for line in text.split("\n")
    )
