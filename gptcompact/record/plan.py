"""All that the building of a record is told, beside the messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gptcompact.entries import Rule
from gptcompact.messages import Todo
from gptcompact.record.notes.parse import Notes


class Disk(Protocol):
    """The files as they are now."""

    def lines(self, path: str, *, anywhere: bool) -> list[str] | None:
        """None for a file that may not be quoted. Raises FileNotFoundError for one that is gone.

        Without `anywhere`, only a file in the working directory may be quoted.
        """


@dataclass(frozen=True, slots=True)
class Plan:
    """The budget, the notes and the state from which a record is built."""

    budget: int  # For the system message, the record and the newest steps.
    limit: int = 0  # They may grow to this if the fixed parts leave no room for a useful record,
    extra_for_rules: int = 0  # and by this much for the user's rules.
    usual_room: int = 0  # For a record in this conversation, if this budget is not typical.
    for_task: int = 0  # The part of the budget that serves the task at hand first.
    id: str = ""  # That the record will have. Without one, nothing can be recalled.
    pins: Sequence[str] = ()
    todos: Sequence[Todo] = ()
    dropped: Sequence[Rule] = ()  # Rules that the user took back with a command.
    notes: Notes | None = None
    uncovered: int = 0  # How many of the newest messages came after the notes were asked for.
    whole: int = 0  # How many of the newest must stay as they are, such as new results.
    evidence: bool = True
    focus: str = ""
    cwd: str = ""  # Where relative paths start, if that is known.
    disk: Disk | None = None

    @property
    def most(self) -> int:
        return max(self.budget, self.limit)
