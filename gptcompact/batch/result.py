"""How a run ended: the last line of `--json`, and what `Chat.ask` returns."""

import json
from dataclasses import dataclass
from typing import Any

from gptcompact.batch.ending import SIGNALLED, ending_of
from gptcompact.errors import LimitReached, explain
from gptcompact.events import Compaction, Event, Status, TurnEnd
from gptcompact.session import Session
from gptcompact.session.spending import Spending, spending_of
from gptcompact.views.status import spending_data


@dataclass(frozen=True)
class RunResult:
    """How a run or a call ended, and what it cost."""

    status: Status
    exit_code: int
    text: str  # The answer.
    data: Any  # With a schema, the answer's value.
    error: str | None
    conversation: str | None
    steps: int
    compactions: int
    usage: dict[str, int]
    cached_share: float
    cost: float | None  # US dollars; None when the price is unknown.
    summary_cost: float | None
    summary_tokens: int


class Tally:
    """Follows a run's events, to give its result."""

    def __init__(self, session: Session | None = None) -> None:
        self._before = spending_of(session) if session else Spending()
        self._end: TurnEnd | None = None
        self._compactions = 0

    def hear(self, event: Event) -> None:
        if isinstance(event, TurnEnd):
            self._end = event
        self._compactions += isinstance(event, Compaction)

    def result(self, session: Session | None, error: BaseException | None = None) -> RunResult:
        """There is no session if the run failed before it had one."""
        code, cause = (ending_of(error) or (1, explain(error))) if error else (0, "")
        end = TurnEnd(_status(code)) if error else self._end or TurnEnd("done")
        spent = spending_of(session).since(self._before) if session else Spending()
        is_json = session and session.settings.schema is not None and end.text
        return RunResult(
            status=end.status,
            exit_code=code,
            text=end.text,
            data=json.loads(end.text) if is_json else None,
            error=cause or None,
            conversation=(session and session.conversation.name) or None,
            steps=spent.steps,
            compactions=self._compactions,
            **spending_data(spent.total, spent.on_summaries),
        )


def _status(exit_code: int) -> Status:
    if exit_code > SIGNALLED:
        return "interrupted"
    return "incomplete" if exit_code == LimitReached.exit_code else "failed"
