"""A conversation's forks and logs, drawn as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gptcompact.log import reader
from gptcompact.log.folder import Folder
from gptcompact.log.records import COMPACTIONS
from gptcompact.log.store import Stored
from gptcompact.text import plural

_MOST_LOGS = 12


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
