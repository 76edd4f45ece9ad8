"""The command that shows and sets how hard the model reasons."""

from gptcompact.commands.registry import Command
from gptcompact.config import checks
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.providers.controls import DEFAULT_EFFORT
from gptcompact.session import Session
from gptcompact.session.lifecycle import note_setup

# Offered for completion. Providers differ, so any word is passed on.
_LEVELS = (DEFAULT_EFFORT, "none", "minimal", "low", "medium", "high", "xhigh", "max")


def _effort(session: Session, rest: str) -> Output | Notice:
    if not rest:
        level = session.model.choice.effort or DEFAULT_EFFORT
        return Output(f"Effort: {level}", {"effort": level})
    try:
        level = checks.level(rest)
    except ValueError as error:
        raise UsageFailure(f"/effort: {error}") from None
    session.model.set_effort(level, session.emit)
    note_setup(session)
    return Notice(f"The effort is now {level}.")


EFFORT = Command(
    "/effort",
    "[level]",
    "Show or set how hard the model reasons",
    _effort,
    most_words=1,
    complete=lambda _: _LEVELS,
)
