"""A record from its text alone.

That is all there is of one that another program hands back, and of one in a log of format 1.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gptcompact.entries import Chapter, Excerpt, Record, Rule, Said
from gptcompact.record import format as form

_SPEAKERS = ("User", "System", "Assistant")
_SOURCES = ("Called", "Attached", "Note", "Read", "Changed", "Deleted")
_CHAPTERS = ("Chapter", "No chapter", "Summary", "Earlier summary")
_OTHERS = ("Pinned", "Todo", "Rule", "Approved", "More rules", "Standing", "Left out")
_NAMES = "Other names that came up"
_KINDS = "|".join([*_SPEAKERS, *_SOURCES, *_CHAPTERS, *_OTHERS, _NAMES])
_HEAD = re.compile(
    rf"- ({_KINDS})(?: ([^\[\]:]+?))?(?: \[([0-9]{{1,9}}\.[0-9]{{1,9}})\])?:(?: (.*))?"
)
_QUOTED = re.compile(r">(?: )?|\d+\t")
_OF_ITS_HOME = re.compile(r"read at [\d.]+|for the task|^by the")
_MARKS = {text: mark for mark, text in form.MARKS.items()}
_FRAME = ("## ", form.LEGEND, form.NUMBERED, form.RECALL, form.RECALL_TERSE, form.UNFINISHED)
_FRAME_OF_FORMAT_1 = ("The recall tool reads any", "Use recall for more.")


@dataclass(frozen=True)
class _Lines:
    """One entry as it is written."""

    kind: str
    detail: str
    id: str
    text: str
    quotes: tuple[str, ...]
    names: tuple[str, ...]

    def told(self, pattern: str) -> str:
        found = re.search(pattern, self.detail)
        return found[1] if found else ""


def read_back(text: str, *, foreign: bool = False) -> tuple[Record, str] | None:
    """The record and the text after it, or None unless every line is one of a record.

    The ids in a `foreign` one belong to another conversation, and are left out.
    """
    body, ended, rest = text.removeprefix(form.TITLE).partition(f"\n{form.END}")
    if not (text.startswith(form.TITLE) and ended):
        return None
    groups: list[list[str]] = []
    for line in body.splitlines():
        if _HEAD.fullmatch(line):
            groups.append([line])
        elif groups and _continues(line):
            groups[-1].append(line)
        elif line and not line.startswith(_FRAME + _FRAME_OF_FORMAT_1):
            return None
    entries = [_entry(*group) for group in groups]
    if foreign:
        entries = [replace(e, id="", detail=_OF_ITS_HOME.sub("", e.detail)) for e in entries]
    record = _record(entries)
    return replace(record, unfinished=f"\n{form.UNFINISHED}" in body), rest.strip()


def _continues(line: str) -> bool:
    is_text = not line or line.startswith(("  ", form.NAMES))
    return is_text or line in _MARKS or bool(_QUOTED.match(line))


def _entry(head: str, *lines: str) -> _Lines:
    found = _HEAD.fullmatch(head)
    assert found
    kind, detail, message_id, first = found.groups("")
    text = "\n".join([first, *(line[2:] for line in lines if line[:1] in ("", " "))]).rstrip()
    quoted = (line for line in lines if line in _MARKS or _QUOTED.match(line))
    quotes = tuple(_MARKS.get(line) or _QUOTED.sub("", line, 1) for line in quoted)
    names = " ".join(line.removeprefix(form.NAMES) for line in lines if line.startswith(form.NAMES))
    return _Lines(kind, detail, message_id, text, quotes, tuple(names.split()))


def _record(entries: Sequence[_Lines]) -> Record:
    def of(*kinds: str) -> list[_Lines]:
        return [entry for entry in entries if entry.kind in kinds]

    return Record(
        pins=tuple(entry.text for entry in of("Pinned")),
        rules=tuple(
            Rule(entry.text, entry.id, entry.kind == "Approved", entry.told('"(.*)"'))
            for entry in of("Rule", "Approved")
        ),
        chapters=tuple(map(_chapter, of(*_CHAPTERS))),
        standing="\n".join(entry.text for entry in of("Standing")),
        dialogue=_dialogue(of(*_SPEAKERS, "Left out")),
        excerpts=tuple(map(_excerpt, of(*_SOURCES))),
        names=tuple(name for entry in of(_NAMES) for name in entry.text.split()),
    )


def _chapter(entry: _Lines) -> Chapter:
    text = "" if entry.kind == "No chapter" else entry.text
    return Chapter(text, merges=int(entry.told(r"×(\d{1,4})") or 0))


def _dialogue(entries: Sequence[_Lines]) -> tuple[Said, ...]:
    dialogue: list[Said] = []
    for entry in entries:
        role: Any = entry.kind.lower()
        if entry.kind in _SPEAKERS:
            marks = [mark in entry.detail for mark in form.SAID_MARKS]
            said = Said(role, entry.text, entry.id, marks[0], marks[1], marks[2])
            dialogue.append(replace(said, is_cut=form.CUT in entry.text))
        elif dialogue and (number := re.match(r"\d{1,9}", entry.text.replace(",", ""))):
            dialogue[-1] = replace(dialogue[-1], gap_after=int(number[0]))
    return tuple(dialogue)


def _excerpt(entry: _Lines) -> Excerpt:
    kind: Any = entry.kind.lower()
    title, *arguments = entry.text.split("\n") if kind == "called" else [entry.text]
    code = entry.told(r"\(exit (-?\d{1,3})\)")
    return Excerpt(
        kind,
        title,
        entry.id,
        tool=entry.detail.partition("(")[0].strip() if kind == "called" else "",
        exit_code=int(code) if code else None,
        failed="(failed)" in entry.detail or code not in ("", "0"),
        read_at=entry.told(r"read at ([0-9]{1,9}\.[0-9]{1,9})"),
        doubtful="may have changed" in entry.detail,
        for_task=bool(entry.told("(for the task|^by the)")),
        arguments=tuple(_MARKS.get(line, line) for line in arguments),
        lines=entry.quotes,
        names=entry.names,
    )
