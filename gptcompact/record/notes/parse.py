"""A model's reply as notes. Any text is worth something: plain prose is a chapter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from gptcompact.errors import Failure

_PARTS = "chapter|standing|rules|pointers|merged"
_HEADING = re.compile(
    rf"[#*_ \d.]*+({_PARTS})(?:[*_ ]*+(?:\([^)]*\))?[*_: ]*+|[*_ ]*+:[*_ ]*+(.*))", re.IGNORECASE
)
_BULLET = re.compile(r"\s*+(?:[-*•]\s+|\d+[.)]\s+)?")
_CLAIM = re.compile(r"\**(keep|approved|revoked|finished)\**\s*:\**\s*(.+)", re.IGNORECASE)
_BY = re.compile(r"\s*(?:=>|⇒)\s*")
# A model that goes on with the work writes a call where its server does not parse one.
_CALL = re.compile(
    r"^[ \t]*+(?:<(tool_calls?|function_calls?|invoke|tool_use|function)\b.*?(?:</\1>|\Z)"
    r"|(?:\[TOOL_CALLS\]|<[|｜][^\n]{0,20}(?:tool|python|channel)"
    r'|(?:```(?:json)?\s*+)?(?:\[\s*+)?\{\s*+"(?:name|tool|function)"\s*+:).*?(?=\n\s*\n|\Z))',
    re.DOTALL | re.MULTILINE,
)
# Servers without a reasoning parser leave the thoughts at the start of the text.
_THOUGHTS = re.compile(r"\A\s*<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.DOTALL)
_ECHO_CHARS = 30  # A longer line that stands in the instruction is an echo of it.
_FENCED = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)
_NOTHING = re.compile(r"\W*+(?:none|n/a|nothing)?\W*+", re.IGNORECASE)
_MOST_LINES = 1_000  # Of rules, and of pointers.


class Rejected(Failure):
    """The model answered, but not with what was asked for."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What the model says of some words of the conversation. Code has yet to check it."""

    verb: Literal["keep", "approved", "revoked", "finished"]
    words: str
    by: str = ""  # The user's later words that revoked them.


@dataclass(frozen=True, slots=True)
class Notes:
    """A model's reply to the instruction, in its parts and not yet checked."""

    chapter: str = ""
    standing: str = ""
    claims: tuple[Claim, ...] = ()
    pointers: tuple[str, ...] = ()
    merged: str = ""  # The two chapters that the instruction named, as one.
    judged: bool = False  # They have the asked form, so the model did look for rules.
    given: bool = False  # They are a hook's or a handover, and were written to no length of ours.

    @property
    def summary(self) -> str:
        return "\n\n".join(filter(None, [self.chapter, self.standing]))


def notes_in(reply: str, instruction: str) -> Notes:
    """Raises Rejected unless the reply holds something of its own."""
    lines = (
        n
        for n in _THOUGHTS.sub("", reply).splitlines()
        if len(n) < _ECHO_CHARS or n.strip() not in instruction
    )
    notes = parse_notes("\n".join(lines))
    if not (notes.summary or notes.claims):
        raise Rejected("the model wrote no notes")
    return notes


def parse_notes(reply: str) -> Notes:
    parts: dict[str, list[str]] = {"chapter": []}
    lines = parts["chapter"]
    for line in _CALL.sub("", _FENCED.sub(r"\1", reply.strip())).splitlines():
        if heading := _HEADING.fullmatch(line.strip()):
            lines = parts.setdefault(heading[1].lower(), [])
            line = heading[2] or ""
        if line.strip() and line not in lines[-_MOST_LINES:]:  # Weak models repeat themselves.
            lines.append(line.rstrip())
    return Notes(
        chapter=_prose(parts["chapter"]),
        standing=_prose(parts.get("standing", [])),
        claims=tuple(_claims(_items(parts.get("rules", [])))),
        pointers=_items(parts.get("pointers", [])),
        merged=_prose(parts.get("merged", [])),
        judged={"standing", "rules", "pointers"} <= parts.keys(),
    )


def parse_given(text: str) -> Notes:
    """A hook's summary or a handover. Unless it has the whole form, all of it is the chapter."""
    notes = replace(parse_notes(text), given=True)
    return (
        notes
        if notes.judged and notes.summary
        else replace(notes, chapter=text.strip(), standing="")
    )


def _prose(lines: list[str]) -> str:
    text = "\n".join(lines).strip()
    return "" if _NOTHING.fullmatch(text) else text


def _items(lines: list[str]) -> tuple[str, ...]:
    items = (_BULLET.sub("", line, 1) for line in lines[:_MOST_LINES])
    return tuple(item for item in items if not _NOTHING.fullmatch(item))


def _claims(items: tuple[str, ...]) -> Iterator[Claim]:
    """A line with no verb is taken to mean "keep"."""
    for item in items:
        found = _CLAIM.fullmatch(item)
        verb: Any = found[1].lower() if found else "keep"
        words = found[2] if found else item
        yield Claim(verb, *_BY.split(words, 1)) if verb == "revoked" else Claim(verb, words)
