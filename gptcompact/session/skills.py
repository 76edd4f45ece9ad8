"""What the system message says of skills: the list, and the bodies that outlive a compaction."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf

from gptcompact.errors import Failure
from gptcompact.log.reader import is_undone
from gptcompact.log.records import State
from gptcompact.messages import Facts, position
from gptcompact.session.core import Session
from gptcompact.session.meter import window_of
from gptcompact.skills import SavedText
from gptcompact.text import one_line
from gptcompact.tokens import estimate

_LIST_SHARE, _MOST_FOR_LIST = 0.08, 8_000
_BODIES_SHARE, _MOST_FOR_BODIES = 0.2, 25_000
_DESCRIPTION_WIDTHS = (1024, 400, 200, 100, 50)
_LIST_HEADING = "# Skills\nWhen a task fits one of these, first load it with the `skill` tool."


def skill_sections(session: Session, state: State) -> list[str]:
    """They change only at a compaction, since the cached prefix starts with them."""
    skills = list(session.library.for_model.values())
    listed = (
        [_listing(skills, _window(session, state))] if skills and "skill" in session.offered else []
    )
    return listed + _carried(session, state)


def instructions_of(skill: SavedText, arguments: str | None = None) -> str:
    return (
        f"# The skill {skill.name} (its files are in {skill.path.parent})\n{skill.body(arguments)}"
    )


def facts_of(skill: SavedText) -> Facts:
    """Marks the message that brings the skill into the conversation."""
    return Facts("skill", path=str(skill.path))


def in_use(session: Session, state: State, before_log: float = inf) -> list[SavedText]:
    """The skills that have been loaded, the latest first."""
    by_path = {str(skill.path): skill for skill in session.library.skills.values()}
    paths = (
        load.path
        for load in reversed(state.skills)
        if position(load.id)[0] < before_log and not is_undone(state, load.id)
    )
    return [by_path[path] for path in dict.fromkeys(paths) if path in by_path]


def _window(session: Session, state: State) -> float:
    """A new conversation must open without waiting for the model. Its first turn refits it."""
    return state.window or (window_of(session) if session.conversation.messages[1:] else inf)


def _listing(skills: Sequence[SavedText], window: float) -> str:
    """Descriptions are cut, and at last left out, until the list fits its share of the window."""
    room = min(window * _LIST_SHARE, _MOST_FOR_LIST)
    for width in _DESCRIPTION_WIDTHS:
        lines = (f"- {skill.name}: {one_line(skill.description, width)}" for skill in skills)
        text = "\n".join([_LIST_HEADING, *lines])
        if estimate(text) <= room:
            return text
    names = f"{_LIST_HEADING}\n{', '.join(skill.name for skill in skills)}"
    if estimate(names) <= room:
        return names
    return f"# Skills\nThe user has {len(skills)}. The `skill` tool lists them if given no name."


def _carried(session: Session, state: State) -> list[str]:
    """A body is kept whole or not at all, as half of a procedure would mislead."""
    skills = in_use(session, state, before_log=state.last_compaction)
    if not skills:
        return []
    room, bodies, left_out = min(_window(session, state) * _BODIES_SHARE, _MOST_FOR_BODIES), [], []
    for skill in skills:
        with suppress(Failure, OSError):  # Its file has gone.
            text = instructions_of(skill)
            if estimate(text) <= room:
                room -= estimate(text)
                bodies.append(text)
            else:
                left_out.append(skill.name)
    if left_out:
        names = ", ".join(left_out)
        bodies.append(
            f"In use, but too long to keep here: {names}. Load a skill again to follow it."
        )
    return bodies
