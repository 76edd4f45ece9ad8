"""Remember which skills have been loaded, so that a compaction can carry them over."""

from itertools import takewhile

from gptcompact.log.reader import is_undone
from gptcompact.log.records import SkillLoad
from gptcompact.points import BeforeStep, TurnStart
from gptcompact.session import Session
from gptcompact.session.lifecycle import enter


def note_loads(session: Session, point: BeforeStep) -> None:
    """A load is the message that holds the body, so `/undo` and `/retry` need know no skills."""
    conversation = session.conversation
    newest = takewhile(lambda m: m.role != "assistant", reversed(conversation.messages))
    loads = [SkillLoad(m.facts.path, m.id) for m in newest if m.facts and m.facts.action == "skill"]
    if new := [load for load in reversed(loads) if load not in conversation.state.skills]:
        conversation.update(skills=(*conversation.state.skills, *new))


def forget_undone(session: Session, point: TurnStart) -> None:
    """A turn that was taken back may have got its skill into the system message."""
    state = session.conversation.state
    standing = tuple(load for load in state.skills if not is_undone(state, load.id))
    if standing != state.skills:
        session.conversation.update(skills=standing)
        enter(session)
