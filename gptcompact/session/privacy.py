"""Keep a session's knowledge of secrets up to date, and their placeholder off the disk."""

from pathlib import Path

from gptcompact.secrets import PLACEHOLDER
from gptcompact.session.core import Session

PLACEHOLDER_REFUSAL = (
    f"Not done: {PLACEHOLDER} stands for a secret that you cannot see, and must not be passed on. "
    "Edit around it, or have a command take the value from its variable or file."
)


def start_afresh(session: Session) -> None:
    """What the user showed in one conversation is not shown in the next."""
    session.keys.reset()
    session.keys.has_redacted = _is_in_context(session, PLACEHOLDER)
    look_for_secrets(session, deep=False)


def look_for_secrets(session: Session, *, deep: bool = True, also: Path | None = None) -> None:
    """A value that stands in the context was shown by the user or chosen by the model."""
    session.keys.search(session.cwd, lambda text: _is_in_context(session, text), deep, also)


def holds_placeholder(session: Session, text: str) -> bool:
    """Until something has been redacted, the same word is ordinary text."""
    return session.keys.has_redacted and PLACEHOLDER in text


def _is_in_context(session: Session, text: str) -> bool:
    return any(
        text in message.content or any(text in call.arguments for call in message.calls)
        for message in session.conversation.messages
    )
