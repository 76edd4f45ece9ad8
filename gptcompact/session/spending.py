"""What a session has spent, as a plain value for front ends."""

from dataclasses import astuple, dataclass, field

from gptcompact.messages import Usage
from gptcompact.session.core import Session


@dataclass(frozen=True)
class Spending:
    """The requests, tokens and cost of a run."""

    steps: int = 0  # Requests of every purpose.
    total: Usage = field(default_factory=Usage)
    on_summaries: Usage = field(default_factory=Usage)

    def since(self, earlier: "Spending") -> "Spending":
        return Spending(
            self.steps - earlier.steps,
            _minus(self.total, earlier.total),
            _minus(self.on_summaries, earlier.on_summaries),
        )


def spending_of(session: Session) -> Spending:
    ledger = session.ledger
    return Spending(ledger.steps, ledger.spent, ledger.spent_on_summaries)


def restart_steps(session: Session) -> None:
    """Let `max_steps` count from here, for a front end that limits each prompt."""
    session.ledger.steps = 0


def _minus(later: Usage, earlier: Usage) -> Usage:
    pairs = zip(astuple(later), astuple(earlier), strict=True)
    return Usage(*(now - then if then else now for now, then in pairs))
