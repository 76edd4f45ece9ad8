"""Follow what the tools do to files in a turn.

`write` and `edit` say what they change. For commands the work tree is compared twice a turn, before
the first and at the end, and a file's time of change tells whether a command was running then.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from stat import S_IFREG
from typing import TYPE_CHECKING

from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.files import project_root
from gptcompact.log.reader import is_undone
from gptcompact.messages import position
from gptcompact.secrets import holds_secrets
from gptcompact.session import Session
from gptcompact.session.seen import digest_of
from gptcompact.text import decode
from gptcompact.undo.journal import Journal, JournalEntry
from gptcompact.undo.versions import CHANGED_MEANWHILE, FileChange, Version, version_of

if TYPE_CHECKING:
    from gptcompact.undo.snapshot import Snapshot

_CLOCK_LAG = 10_000_000  # In nanoseconds. The kernel stamps files from a coarser clock.
_BEYOND_GIT = "Whatever its commands did to staging, commits, ignored files or other folders stays."
_UNWATCHED = "Whatever its commands changed stays, since {}."
_CUT_SHORT = "What its commands changed may stay, since the turn was cut short."
_MOVED_IN = "it is older than the turn, so it may be the only copy of a file that was moved"


@dataclass
class TurnChanges:
    """What is known of the turn that is running."""

    id: str  # Of a message in it.
    written: set[Path] = field(default_factory=set)  # By `write` or `edit`.
    inherited: set[Path] = field(default_factory=set)  # Those that a command changed first.
    spans: list[tuple[int, int]] = field(default_factory=list)  # When commands ran.
    snapshot: "Snapshot | None" = None
    limit: str = ""  # What an undo will not reach, if the turn gets to its end.

    def is_by_command(self, path: Path) -> bool:
        """Whether its last change was made while a command ran. A missing file has no time."""
        try:
            changed = path.lstat().st_ctime_ns
        except OSError:
            return bool(self.spans)
        return any(start <= changed <= end for start, end in self.spans)


@dataclass
class UndoState:
    """What is kept for each session."""

    journal: Journal | None = None
    turn: TurnChanges | None = None


@contextmanager
def changing(session: Session, path: Path, data: bytes) -> Iterator[None]:
    """Wraps the writing of a file. Its copy is stored first, in case the writing is cut short."""
    turn, journal, before = _turn(session), journal_of(session), version_of(path)
    change = FileChange(str(path), before, Version(digest_of(data), before.mode or S_IFREG, data))
    if earlier := journal.find(turn.id, str(path)):
        change = (replace(earlier, after=before) if turn.is_by_command(path) else earlier).then(
            change
        )
    elif turn.is_by_command(path):
        turn.inherited.add(path)
    turn.written.add(path)
    journal.add(turn.id, JournalEntry(change))
    try:
        yield
    finally:
        if not (after := version_of(path)).is_like(change.after):  # It was not written.
            journal.add(turn.id, JournalEntry(replace(change, after=after)))


@contextmanager
def watching(session: Session) -> Iterator[None]:
    """Wraps a command that may change files."""
    turn = _turn(session)
    if not turn.spans:
        turn.limit = _take_snapshot(session, turn)
        journal_of(session).add(turn.id, JournalEntry(limit=_CUT_SHORT))  # Until the turn's end.
    start = time.time_ns() - _CLOCK_LAG
    try:
        yield
    finally:
        turn.spans.append((start, time.time_ns()))


def end_turn(session: Session, point: object = None) -> None:
    """Note what the turn's commands changed."""
    state = session.state_of(UndoState)
    turn, state.turn = state.turn, None
    if not (turn and turn.spans):
        return
    journal = journal_of(session)
    try:
        for change in _command_changes(turn, journal):
            journal.add(turn.id, JournalEntry(change))
        journal.add(turn.id, JournalEntry(limit=turn.limit))
    except Failure as error:
        session.emit(Notice(f"/undo may not reach the files of this turn: {error}", "warning"))


def changes_since(session: Session, message_id: str) -> tuple[list[FileChange], list[str]]:
    """The files that were changed after this message, and the limits to what is known."""
    state = session.conversation.state
    changes: dict[str, FileChange] = {}
    limits: dict[str, None] = {}
    for note in journal_of(session).notes(
        lambda turn: position(turn) > position(message_id) and not is_undone(state, turn)
    ):
        if change := note.change:
            earlier = changes.get(change.path)
            changes[change.path] = earlier.then(change) if earlier else change
        else:
            limits[note.limit] = None
    real = [
        change for _, change in sorted(changes.items()) if not change.before.is_like(change.after)
    ]
    return real, list(limits)


def _turn(session: Session) -> TurnChanges:
    state = session.state_of(UndoState)
    state.turn = state.turn or TurnChanges(session.conversation.next_id)
    return state.turn


def journal_of(session: Session) -> Journal:
    state, folder = session.state_of(UndoState), session.conversation.folder
    if not (state.journal and state.journal.folder is folder):
        state.journal = Journal(folder, partial(_is_secret, session))
    return state.journal


def _is_secret(session: Session, change: FileChange) -> bool:
    texts = (decode(version.data or b"") for version in (change.before, change.after))
    return holds_secrets(Path(change.path)) or any(session.keys.mask(t) != t for t in texts)


def _take_snapshot(session: Session, turn: TurnChanges) -> str:
    """Returns what an undo will not reach."""
    from gptcompact.undo.snapshot import GitFailed, Snapshot

    root = project_root(session.cwd).resolve()
    if not (root / ".git").exists() or root == Path.home():  # A home is too large to search.
        return _UNWATCHED.format("this is not a project in git")
    try:
        turn.snapshot = Snapshot(root)
    except GitFailed as error:
        return _UNWATCHED.format(error)
    return _BEYOND_GIT


def _command_changes(turn: TurnChanges, journal: Journal) -> Iterator[FileChange]:
    suspects = turn.snapshot.suspects() if turn.snapshot else set()
    wanted = (suspects - turn.written) | turn.inherited
    originals = dict.fromkeys(suspects & wanted, Version())
    originals |= turn.snapshot.versions(wanted) if turn.snapshot else {}
    copied = {version.digest for version in originals.values() if version.data is not None}
    gone = {(p.name, old.digest) for p, old in originals.items() if not version_of(p, 0).digest}
    for path in turn.written:
        if noted := journal.find(turn.id, str(path)):
            after = version_of(path) if turn.is_by_command(path) else noted.after
            yield replace(noted, before=originals.get(path, noted.before), after=after)
    for path in suspects - turn.written:
        before, after = originals[path], version_of(path)
        if before.is_like(after):
            continue
        # A file whose folder was moved keeps its time of change.
        came_along = not before.digest and (path.name, after.digest) in gone
        doubt = "" if came_along or turn.is_by_command(path) else CHANGED_MEANWHILE
        if not (doubt or before.digest or after.digest in copied):
            doubt = _MOVED_IN * (path.lstat().st_mtime_ns < turn.spans[0][0])
        yield FileChange(str(path), before, after, doubt)
