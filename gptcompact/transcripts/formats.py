"""Recognise which tool wrote a file, and hand it to that tool's reader."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

from gptcompact.errors import Failure
from gptcompact.messages import Message
from gptcompact.text import one_line, printable
from gptcompact.transcripts import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gptme,
    openai_messages,
    pi,
)
from gptcompact.transcripts.codex_forks import with_inherited
from gptcompact.transcripts.parsing import UNKNOWN_FORMAT, Rows
from gptcompact.transcripts.repair import well_formed
from gptcompact.transcripts.rows import Row, numbered

_TITLE_WIDTH = 200
_CONVERSATION_KEYS = frozenset({"mapping", "chat_messages", "messages"})


@dataclass(frozen=True)
class Transcript:
    """One conversation that was read from another tool's file."""

    format: str
    title: str  # Empty where the file names none.
    messages: list[Message]
    warnings: list[str] = field(default_factory=list)
    updated: float | None = None  # In seconds since 1970, where the file says.


def read_transcripts(
    data: bytes, path: Path | None = None, progress: Callable[[float], None] = lambda share: None
) -> list[Transcript]:
    """Every conversation in a file, and at least one. Warnings about the file go with the first."""
    source = Rows(data, progress)
    rows = iter(source)
    first = list(islice(rows, 1))
    if any(map(_is_conversation, first)):
        found, skipped = _read_conversations(chain(first, rows))
    else:
        found, skipped = [_read_dialogue([*first, *rows], path)], []
    # Only now that the rows are freed, since this copies each message.
    found = [replace(one, messages=well_formed(one.messages)) for one in found if one.messages]
    if not found:
        raise Failure(
            skipped[0] if skipped else "The transcript holds no messages. Check the file."
        )
    warnings = source.warnings + skipped + found[0].warnings
    return [replace(found[0], warnings=warnings), *found[1:]]


def read_transcript(data: bytes, path: Path | None = None) -> Transcript:
    first, *others = read_transcripts(data, path)
    if others:
        raise Failure(
            f"The file holds {len(others) + 1:,} conversations, and one is needed. "
            "`gptcompact import` takes them all, and `gptcompact export` writes any one."
        )
    return first


def _is_conversation(row: Row) -> bool:
    return "role" not in row.data and not _CONVERSATION_KEYS.isdisjoint(row.data)


def _read_conversations(rows: Iterable[Row]) -> tuple[list[Transcript], list[str]]:
    """One damaged conversation does not hold up the rest of an export."""
    found, skipped = [], []
    for row in rows:
        try:
            found.append(_read_conversation(row))
        except Failure as error:
            skipped.append(f"The conversation at {row.where} was left out. {error}")
    return found, skipped


def _read_conversation(row: Row) -> Transcript:
    if "mapping" in row.data:
        transcript = _transcript("ChatGPT", chatgpt.read(row), row.text("title"))
        return replace(transcript, updated=chatgpt.updated(row))
    if "chat_messages" in row.data:
        transcript = _transcript("Claude.ai", claude_ai.read(row), row.text("name"))
        return replace(transcript, updated=claude_ai.updated(row))
    if "messages" not in row.data:
        raise row.malformed("it has no 'messages', 'chat_messages' or 'mapping'")
    items = numbered(row.values("messages"))
    return _transcript("OpenAI", openai_messages.read(items), row.text("title"))


def _read_dialogue(rows: list[Row], path: Path | None) -> Transcript:
    if pi.recognises(rows):
        return _transcript("pi", pi.read(rows), pi.title(rows))
    if claude_code.recognises(rows):
        return _transcript("Claude Code", claude_code.read(rows), claude_code.title(rows))
    if codex.recognises(rows):
        rows, warnings = with_inherited(rows, path)
        return replace(_transcript("Codex", _without_system(codex.read(rows))), warnings=warnings)
    if gptme.recognises(rows):
        return _transcript("gptme", _without_system(gptme.read(rows)))
    if rows and not any("role" in row.data for row in rows):
        raise Failure(UNKNOWN_FORMAT)
    return _transcript("OpenAI", openai_messages.read(rows))


def _without_system(messages: list[Message]) -> list[Message]:
    """Another agent's system prompt tells of its own tools and sandbox, so it is only material."""
    return [replace(m, role="user", kind="material") if m.role == "system" else m for m in messages]


def _transcript(name: str, messages: list[Message], title: str = "") -> Transcript:
    return Transcript(name, printable(one_line(title, _TITLE_WIDTH)), messages)
