"""What may have changed between two turns: the date, and the project's secrets."""

from gptcompact.points import TurnStart
from gptcompact.session import Session
from gptcompact.session.privacy import look_for_secrets
from gptcompact.session.prompt import today


def tell_date(session: Session, point: TurnStart) -> None:
    """A new day is told at the end of the context, where it costs no cache."""
    line = today()
    ours = (m for m in session.conversation.messages if m.role == "system" or m.kind == "hint")
    if not any(line in message.content for message in ours):
        session.tell(f"[{line}]", "hint")


def renew_secrets(session: Session, point: TurnStart) -> None:
    """The search of the whole project waits for a tool, so a plain prompt does not pay for it."""
    session.keys.search_is_due = True
    look_for_secrets(session, deep=False)
