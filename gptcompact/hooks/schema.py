"""`--schema`: show the model the schema, and let the turn end only with a value that fits it."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from gptcompact.errors import LimitReached, UsageFailure
from gptcompact.events import Notice
from gptcompact.log.gauge import usable
from gptcompact.messages import Message
from gptcompact.points import BeforeAnswer, BeforeStep, Nudge, Stop, TurnStart
from gptcompact.session import Session
from gptcompact.session.meter import window_of
from gptcompact.tokens import estimate

if TYPE_CHECKING:
    from gptcompact.hooks.validation import Schema

MOST_RETRIES = 3
_MOST_OF_WINDOW = 0.3
_WANTED = (
    "[A program reads your final answer to the current request, so make that answer one JSON value "
    "and nothing else. If you call `complete`, give the value as its summary. "
    "It must fit this JSON Schema:\n{}]"
)
_MEND = "[That answer was not accepted: {}\nGive the whole JSON value again, corrected.]"


class SchemaAnswer:
    """The hooks that hold a turn's answer to a schema."""

    def __init__(self) -> None:
        self._schema: Schema | None = None
        self._wanted = ""
        self._retries = 0

    def turn_start(self, session: Session, point: TurnStart) -> None:
        """A wrong schema is refused before anything is stored or sent."""
        self._schema, self._retries = None, 0
        if session.settings.schema is None:
            return
        from gptcompact.hooks.validation import Schema

        written = json.dumps(session.settings.schema, ensure_ascii=False, separators=(",", ":"))
        self._wanted = session.keys.redact(_WANTED.format(written))
        self._schema = Schema(session.settings.schema)
        tokens, most = estimate(written), int(usable(window_of(session)) * _MOST_OF_WINDOW)
        if tokens > most:
            raise UsageFailure(
                f"The schema has about {tokens:,} tokens, and this window has room for {most:,}. "
                "Shorten it, or use a model with a larger window."
            )

    def before_step(self, session: Session, point: BeforeStep) -> None:
        """Once after the prompt, and again whenever a compaction has dropped it."""
        if self._schema and not _follows_prompt(self._wanted, session.conversation.messages):
            session.tell(self._wanted, "hint")

    def before_answer(self, session: Session, point: BeforeAnswer) -> Stop | Nudge | None:
        if not self._schema:
            return None
        try:
            return Stop(self._schema.fitting_json(point.text))
        except ValueError as error:
            problem = str(error)
        if self._retries == MOST_RETRIES:
            raise LimitReached(
                f"The answer still does not fit the schema after {MOST_RETRIES} retries: {problem} "
                "Loosen the schema, or use another model."
            )
        self._retries += 1
        session.emit(Notice(f"The answer does not fit the schema: {problem} Asking again."))
        return Nudge(_MEND.format(problem))


def _follows_prompt(text: str, messages: Sequence[Message]) -> bool:
    turn = takewhile(lambda message: not message.is_prompt, reversed(messages))
    return any(message.content == text for message in turn)
