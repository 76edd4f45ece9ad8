"""The edits of files that a tool call's arguments stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gptcompact.messages import Json
from gptcompact.transcripts.arguments import PATH_KEY, leaves

_PATCHED = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)(.+)$", re.MULTILINE)
_SEARCH = re.compile(r"^[<-]{7} SEARCH\n(?::\w+:\d+\n-{7}\n)?", re.MULTILINE)
_REPLACE = re.compile(r"\n[>+]{7} REPLACE")
_OLD = re.compile(r"old|search|find|before|original|target_?content", re.IGNORECASE)
_NEW = re.compile(r"new|replace|after|updated", re.IGNORECASE)
_BODY = re.compile(r"content|text|body|code|data", re.IGNORECASE)
_PREAMBLE_CHARS = 300  # That may stand before a patch.


@dataclass(frozen=True, slots=True)
class Edit:
    """A change to one file."""

    path: str
    old: str | None  # None when the whole file is replaced.
    new: str | None  # None when the file is deleted.
    everywhere: bool = False


def edits_in(arguments: Json, path: str, *, adds: bool = False) -> list[Edit]:
    """A patch, pairs of old and new text, or new content, which with `adds` is only a part."""
    if patched := [edit for text in leaves(arguments) for edit in _patch(text, path)]:
        return patched
    if not path:
        return []
    nested = [each for value in arguments.values() if isinstance(value, list) for each in value]
    holders = [each for each in [arguments, *nested] if isinstance(each, dict)]
    bodies = [text for key, text in arguments.items() if isinstance(text, str) and _is_body(key)]
    written = [Edit(path, "" if adds else None, text) for text in bodies[:1]]
    return [edit for holder in holders for edit in _pair(path, holder)] or written


def _is_body(key: str) -> bool:
    return bool(_NEW.match(key) or (_BODY.search(key) and not _OLD.match(key)))


def _pair(path: str, fields: Json) -> list[Edit]:
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    old = [text for key, text in texts.items() if _OLD.match(key) and not PATH_KEY.fullmatch(key)]
    new = [text for key, text in texts.items() if _NEW.match(key)]
    everywhere = any(value is True for value in fields.values())
    return [Edit(path, old[0], new[0], everywhere)] if old and new else []


def _patch(text: str, path: str) -> Iterator[Edit]:
    """The edits in a patch. `path` is the file that the call names beside it, if any."""
    if path and _SEARCH.match(text):
        return _blocks(text, path)
    is_patch = (
        text.startswith(("--- ", "diff --git ")) or "*** Begin Patch" in text[:_PREAMBLE_CHARS]
    )
    return _hunks(text if is_patch else "")


def _blocks(text: str, path: str) -> Iterator[Edit]:
    for block in _SEARCH.split(text)[1:]:
        old, _, new = _REPLACE.split(block)[0].partition("\n=======")
        yield Edit(path, old, new.removeprefix("\n"))


def _hunks(text: str) -> Iterator[Edit]:
    """Of a unified diff, or of a patch in the `*** Update File` form."""
    parts = _PATCHED.split(text)[1:]
    for verb, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if verb == "Delete":
            yield Edit(path.strip(), None, None)
        for hunk in re.split(r"^@@.*$", body, flags=re.MULTILINE):
            lines = [line for line in hunk.splitlines() if not line.startswith("--- ")]
            old, new = ("\n".join(n[1:] for n in lines if n[:1] in (" ", sign)) for sign in "-+")
            if old != new:
                yield Edit(path.strip(), None if verb == "Add" else old, new)
