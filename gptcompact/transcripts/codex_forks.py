"""A forked Codex session holds only its own turns, and points at its parent's file for the rest."""

import re
from pathlib import Path

from gptcompact.transcripts.parsing import Rows
from gptcompact.transcripts.rows import Row

_SESSION_FOLDERS = ("sessions", "archived_sessions")
_THREAD_ID = re.compile(r"[0-9A-Za-z-]{1,64}")


def with_inherited(rows: list[Row], path: Path | None) -> tuple[list[Row], list[str]]:
    """The rows behind those of all its ancestors, and a warning if one of them is missing."""
    seen: set[str] = set()
    oldest = rows
    while parent := _parent_id(oldest):
        end = oldest[0].child("payload").child("history_base").number("end_byte_offset")
        data = _history(path, parent, end) if path and parent not in seen else b""
        if not data:
            return rows, [
                f"This session is a fork, and what was said before it is missing. That is in the "
                f"Codex session {parent}: put that file beside this one, and import it again."
            ]
        seen.add(parent)
        oldest = list(Rows(data))
        rows = oldest + rows
    return rows, []


def _parent_id(rows: list[Row]) -> str:
    """Empty if nothing is missing. Older releases copied the parent's rows into the fork."""
    metas = [row.child("payload") for row in rows if row.get("type") == "session_meta"]
    if not metas:
        return ""
    copied = len(metas) > 1
    base = metas[0].child("history_base").text("thread_id")
    return base or ("" if copied else metas[0].text("forked_from_id"))


def _history(fork: Path, thread: str, end: int) -> bytes:
    """The parent's file up to the fork. Empty if it cannot be had."""
    if not _THREAD_ID.fullmatch(thread):
        return b""
    fork, name = fork.absolute(), f"rollout-*{thread}.jsonl"
    homes = [folder.parent for folder in fork.parents if folder.name in _SESSION_FOLDERS]
    filed = (f for home in homes for sub in _SESSION_FOLDERS for f in (home / sub).rglob(name))
    parent = next(fork.parent.glob(name), None) or next(filed, None)
    if not (parent and 0 < end <= parent.stat().st_size):
        return b""
    with parent.open("rb") as file:
        data = file.read(end)
    return data if data.endswith(b"\n") else b""
