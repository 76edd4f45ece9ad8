"""`/model`: show or switch the model."""

import re

from gptcompact.commands.registry import Command
from gptcompact.config import ModelChoice
from gptcompact.config.checks import window_size
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.session import Session
from gptcompact.session.choice import choose_model
from gptcompact.session.lifecycle import connect_to, enter, use_model
from gptcompact.session.meter import window_of


def _model(session: Session, rest: str) -> Output | Notice:
    if not rest:
        return Output(f"{session.model.label}, window {window_of(session):,}")
    words = rest.replace("--context-window", "").replace("=", " ").split()
    if len(words) not in (1, 2):
        raise UsageFailure("Usage: /model [name] [window]")
    name, *window = words
    if not window and re.fullmatch(r"[\d.,]+[km]?", name, re.IGNORECASE):
        name, window = session.model.choice.name, [name]
    try:
        wanted = ModelChoice(name, context_window=window_size(window[0]) if window else None)
    except ValueError as error:
        raise UsageFailure(f"/model: {error}") from None
    chosen = connect_to(session, choose_model(wanted, session.model.choice, session.settings))
    chosen.limits(session.emit)  # A model that cannot start must not replace one that works.
    host = f" at {chosen.address}" if chosen.address not in ("", session.model.address) else ""
    use_model(session, chosen)
    session.conversation.update(learnt_window=None)
    enter(session)
    return Notice(f"Now {chosen.label}{host}, window {window_of(session):,}.")


def _models(session: Session) -> list[str]:
    used = (entry.header.state.model.name for entry in session.store.entries() if entry.header)
    return [name for name in dict.fromkeys(used) if name]


MODEL = Command(
    "/model", "[name] [window]", "Show or switch the model", _model, most_words=3, complete=_models
)
