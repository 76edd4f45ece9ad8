"""Remember which skills have been loaded, and keep what the system message says of them true."""

from itertools import takewhile

from gptcompact.log.reader import is_undone
from gptcompact.log.records import SkillLoad
from gptcompact.points import BeforeStep, TurnStart
from gptcompact.session import Session
from gptcompact.session.lifecycle import note_setup, renew_system


def note_loads(session: Session, point: BeforeStep) -> None:
    """A load is the message that holds the body, so `/undo` and `/retry` need know no skills."""
    conversation = session.conversation
    newest = takewhile(lambda m: m.role != "assistant", reversed(conversation.messages))
    loads = [SkillLoad(m.facts.path, m.id) for m in newest if m.facts and m.facts.action == "skill"]
    if new := [load for load in reversed(loads) if load not in conversation.state.skills]:
        conversation.update(skills=(*conversation.state.skills, *new))


def refit(session: Session, point: TurnStart) -> None:
    """Mend the system message once the window is known, or after a load was taken back."""
    if not session.library.skills:
        return
    conversation, before = session.conversation, session.conversation.state
    note_setup(session)
    standing = tuple(load for load in before.skills if not is_undone(before, load.id))
    if standing != before.skills:
        conversation.update(skills=standing)
    if (conversation.state.window, standing) != (before.window, before.skills):
        renew_system(session)
