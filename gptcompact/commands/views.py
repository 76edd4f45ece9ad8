"""Plain-text pictures of conversations, for slash commands and subcommands alike."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from gptcompact.errors import Failure
from gptcompact.log import reader
from gptcompact.log.folder import Folder
from gptcompact.log.records import COMPACTIONS
from gptcompact.log.store import Store, Stored
from gptcompact.messages import Json
from gptcompact.text import columns, one_line, plural, printable

_MOST_LOGS = 12
_HELP_MARGIN = 16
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
    return table([_row(entry) for entry in entries])


def show_openings(store: Store, entries: Sequence[Stored], width: int) -> str:
    """Each name, when it was used and how it began. On a narrow screen that takes two rows."""
    rows = [[*_row(entry)[:2], _opening(store, entry, width)] for entry in entries]
    taken = sum(max(columns(row[at]) for row in rows) + 2 for at in (0, 1))
    if width - taken > _LEAST_FOR_OPENING:
        return table([[name, age, _cut(text, width - taken - 1)] for name, age, text in rows])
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
            for message in reader.mentions(folder, number, '"user"'):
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


def show_help(rows: Iterable[tuple[str, str]]) -> str:
    """Each name with its help beside it, wrapped to the screen."""
    from shutil import get_terminal_size
    from textwrap import wrap

    room = max(get_terminal_size().columns - _HELP_MARGIN - 1, _HELP_MARGIN)
    lines = []
    for name, text in rows:
        if len(name) >= _HELP_MARGIN:
            lines += wrap(name, room + _HELP_MARGIN, break_on_hyphens=False, subsequent_indent="  ")
            name = ""
        for part in wrap(text, room) or [""]:
            lines.append(f"{name:{_HELP_MARGIN}}{part}".rstrip())
            name = ""
    return "\n".join(lines)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The last column needs no padding, so the bar of `status` does not load wcwidth."""
    widths = [max(map(columns, column)) for column in list(zip(*rows, strict=True))[:-1]]
    return "\n".join("  ".join([*map(_padded, row, widths), row[-1]]).rstrip() for row in rows)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))


def show_tree(entries: Sequence[Stored], name: str, folder: Folder) -> str:
    """The family of forks that a conversation belongs to, with its own logs under it."""
    states = {entry.name: entry.header.state for entry in reversed(entries) if entry.header}
    forks_of = defaultdict(list)
    for other, state in states.items():
        forks_of[state.origin].append(other)
    line = [name]
    while (
        line[-1] in states and (origin := states[line[-1]].origin) in states and origin not in line
    ):
        line.append(origin)

    def branch(node: str) -> list[str]:
        made = states[node].compactions if node in states else 0
        title = f"{node or 'unsaved'} ({plural(made, 'compaction')})" if made else node or "unsaved"
        forks = [other for other in forks_of[node] if node and other != line[-1]]
        children = [[text] for text in _logs(folder)] if node == name else []
        children += map(branch, forks)
        return [title + (" ← you are here" if node == name else ""), *_indented(children)]

    return "\n".join(branch(line[-1]))


def _indented(children: list[list[str]]) -> Iterator[str]:
    for number, (first, *rest) in enumerate(children, 1):
        last = number == len(children)
        yield ("└─ " if last else "├─ ") + first
        yield from (("   " if last else "│  ") + row for row in rest)


def _logs(folder: Folder) -> Iterator[str]:
    numbers = reader.log_numbers(folder)
    if hidden := len(numbers[:-_MOST_LOGS]):
        yield f"… {plural(hidden, 'earlier log')}"
    for number in numbers[-_MOST_LOGS:]:
        header = reader.read_header(folder, number)
        what = f"compaction ({header.reason})" if header.reason in COMPACTIONS else header.reason
        sizes = (
            f" {header.tokens_before:,} → {header.tokens_after:,}" if header.tokens_before else ""
        )
        yield f"log {number}: {what}{sizes}"
