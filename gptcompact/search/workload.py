"""How much indexing may be done, how much has been, and who hears of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

_LEAST_ANNOUNCED = 8_000_000  # Less work than this is over before anyone wonders.
_ANNOUNCEMENTS = 10


@dataclass
class Workload:
    """The work of one update, in bytes of text."""

    budget: float = math.inf
    announce: Callable[[str], None] | None = None
    expected: int = 0
    spent: int = 0

    @property
    def left(self) -> float:
        return self.budget - self.spent

    def spend(self, cost: int) -> None:
        before, self.spent = self.spent, self.spent + cost
        if self.announce and self.expected >= _LEAST_ANNOUNCED and self.spent < self.expected:
            step = self.expected // _ANNOUNCEMENTS
            if not before or before // step < self.spent // step:
                self.announce(f"Indexing the history: {self.spent / self.expected:.0%}")
