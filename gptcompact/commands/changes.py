"""Show the files that a turn changed, and put them back."""

from collections.abc import Sequence
from pathlib import Path

from gptcompact.diffs import diff
from gptcompact.files import as_utf8
from gptcompact.session import Session
from gptcompact.text import is_binary, plural
from gptcompact.undo.tracking import journal_of
from gptcompact.undo.versions import FileChange, put_back

_MOST_NAMED = 20


def file_names(session: Session, changes: Sequence[FileChange]) -> str:
    named = ", ".join(_name(session, change) for change in changes[:_MOST_NAMED])
    return named + f" and {len(changes) - _MOST_NAMED:,} more" * (len(changes) > _MOST_NAMED)


def show_changes(session: Session, changes: Sequence[FileChange]) -> str:
    return "\n\n".join(f"{_name(session, change)}\n{_difference(change)}" for change in changes)


def restore_files(session: Session, changes: Sequence[FileChange]) -> tuple[list[str], bool]:
    """Returns what to tell the user, and whether all were put back."""
    # What the user saved while a command ran cannot be told from the command's work.
    copies = journal_of(session).set_aside(changes)
    left = put_back(changes)
    done = [change for change in changes if change.path not in left]
    outcomes = {
        "Put back {}: {}.": [change for change in done if change.before.digest],
        "Removed {}: {}.": [change for change in done if not change.before.digest],
    }
    lines = [
        form.format(plural(len(some), "file"), file_names(session, some))
        for form, some in outcomes.items()
        if some
    ]
    if done and copies:
        lines.append(f"Until the next undo, the replaced text is in {copies}")
    for reason in dict.fromkeys(left.values()):
        kept = [change for change in changes if left.get(change.path) == reason]
        lines.append(f"Could not put back {file_names(session, kept)}: {reason}.")
    return lines, not left


def _name(session: Session, change: FileChange) -> str:
    name = session.short_name(Path(change.path))
    return name + " (new)" * (not change.before.digest) + " (deleted)" * (not change.after.digest)


def _difference(change: FileChange) -> str:
    before, after = change.before.data, change.after.data
    if before is None or after is None:
        return "No copy was kept."
    before, after = as_utf8(before)[0], as_utf8(after)[0]
    if is_binary(before) or is_binary(after):
        return "Binary content."
    return diff(before, after) or "No line differs."
