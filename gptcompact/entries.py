"""The entries of a record as data. A log stores them beside the text that the model reads."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

Id = Annotated[str, Meta(pattern=r"\A(?:[0-9]{1,9}\.[0-9]{1,9})?\Z")]  # Of a message, or empty.


@dataclass(frozen=True, slots=True)
class Rule:
    """Words that still bind, exactly as they stand in a message."""

    text: str
    id: Id = ""
    approved: bool = False  # The assistant wrote them, and the user agreed.
    opening: str = ""  # How the message began, if they stand further down in it.
    shown: int | None = None  # How many characters the record has room for; None is all.


@dataclass(frozen=True, slots=True)
class Chapter:
    """A model's log of one stretch of the conversation. With no text, no model covered it."""

    text: str
    first: Id = ""  # The ids of the stretch's first and last messages.
    last: Id = ""
    id: Id = ""  # Of the record that first held it.
    parts: tuple[Id, ...] = ()  # The ids of the chapters that were merged into it.
    merges: int = 0  # How often its oldest words have been rewritten.
    shown: int | None = None


@dataclass(frozen=True, slots=True)
class Said:
    """A message of the dialogue, whole or visibly cut."""

    role: Literal["user", "assistant", "system"]
    text: str
    id: Id = ""
    interrupted: bool = False  # A prompt that a later one broke into,
    steered: bool = False  # or that the user added to while the work went on.
    approved: bool = False  # An answer to which the user said yes.
    working: bool = False  # Said on the way to a tool call.
    gap_after: int = 0  # How many of the user's next messages are left out.
    is_cut: bool = field(default=False, compare=False)  # Its text has marks for words left out.


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A call, an attachment or a file, with the lines that are quoted from it."""

    kind: Literal["called", "attached", "note", "read", "changed", "deleted"]
    title: str = ""  # The command or the path.
    id: Id = ""
    path: str = ""  # Of a file that was read from the disk, and so may be read again.
    tool: str = ""
    exit_code: int | None = None
    failed: bool = False
    read_at: Id = ""  # For a changed file, the id of its last reading.
    doubtful: bool = False  # A file that may have changed since it was seen.
    for_task: bool = False  # It came with the prompt that is being worked on.
    arguments: tuple[str, ...] = ()  # The lines of a call after its title.
    lines: tuple[str, ...] = ()
    numbers: tuple[int, ...] = ()  # One for each line, if they were read from the disk.
    names: tuple[str, ...] = ()  # That stand in it, but in no quoted line.

    @property
    def is_file(self) -> bool:
        return self.kind in ("read", "changed", "deleted")


@dataclass(frozen=True, slots=True)
class Record:
    """What stands for the earlier conversation after a compaction."""

    id: Id = ""  # Empty where nothing can be recalled.
    pins: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    chapters: tuple[Chapter, ...] = ()
    standing: str = ""  # Where the work stood,
    standing_at: Id = ""  # and after which message.
    dialogue: tuple[Said, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    names: tuple[str, ...] = ()  # That came up in nothing that the record names.
    unfinished: bool = False  # The last prompt was still being worked on.
    unread: tuple[Said, ...] = ()  # Prompts that left the context while no model took notes.
    terse: bool = False  # It is too small for headings.
