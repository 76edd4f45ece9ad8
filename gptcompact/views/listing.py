"""Stored conversations as a list."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from gptcompact.errors import Failure
from gptcompact.log import reader
from gptcompact.log.store import Store, Stored
from gptcompact.messages import Json
from gptcompact.text import columns, one_line, plural, printable
from gptcompact.views.layout import show_table

_LEAST_FOR_OPENING = 24  # Columns.
_AGES = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def entry_data(entry: Stored) -> Json:
    state = entry.header.state if entry.header else None
    return {
        "name": entry.name,
        "updated": datetime.fromtimestamp(entry.updated, UTC).isoformat(timespec="seconds"),
        "model": state and state.model.name,
        "cwd": state and state.cwd,
        "compactions": state and state.compactions,
        "damaged": state is None,
    }


def show_entries(entries: Sequence[Stored]) -> str:
    return show_table([_row(entry) for entry in entries])


def show_openings(store: Store, entries: Sequence[Stored], width: int) -> str:
    """Each name, when it was used and how it began. On a narrow screen that takes two rows."""
    rows = [[*_row(entry)[:2], _opening(store, entry, width)] for entry in entries]
    taken = sum(max(columns(row[at]) for row in rows) + 2 for at in (0, 1))
    if width - taken > _LEAST_FOR_OPENING:
        return show_table([[name, age, _cut(text, width - taken - 1)] for name, age, text in rows])
    return "\n".join(f"{name}  {age}\n  {_cut(text, width - 3)}" for name, age, text in rows)


def _cut(text: str, room: int) -> str:
    """As a character may take two columns."""
    while columns(text) > max(room, 1):
        text = one_line(text, len(text) - 1)
    return text


def _opening(store: Store, entry: Stored, room: int) -> str:
    """The start of its first prompt."""
    if entry.header is None:
        return ""
    with suppress(Failure):  # A damaged conversation is listed all the same.
        folder = store.folder(entry.name)
        state = reader.with_undone(folder, entry.header)
        for number in reader.log_numbers(folder):
            for message in reader.messages_holding(folder, number, '"user"'):
                if message.is_prompt and not reader.is_undone(state, message.id):
                    return printable(one_line(message.content, room))
    return ""


def _row(entry: Stored) -> list[str]:
    if entry.header is None:
        return [entry.name, "damaged", "", ""]
    state = entry.header.state
    return [
        entry.name,
        _age(entry.updated),
        state.model.name or state.model.base_url or "-",
        state.cwd,
    ]


def _age(moment: float) -> str:
    seconds = int(time.time() - moment)
    ages = (f"{plural(seconds // length, unit)} ago" for unit, length in _AGES if seconds >= length)
    return next(ages, "just now")
