"""The rows of the benchmark's tables."""

from dataclasses import dataclass

from .programs import Cost


def seconds(value):
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.1f} ms"


def megabytes(value):
    return f"{value:,.0f} MB"


@dataclass(frozen=True)
class Target:
    """A figure, and the most that it or its ratio to another may be."""

    HEADINGS = ("Work", "gptcompact", "Beside it", "Ratio", "Target", "Result")

    work: str
    ours: float
    beside: dict[str, float]  # The ratio is to the first. With none, `most` is absolute.
    most: float
    unit: object = seconds

    def cells(self):
        value = self.ours / next(iter(self.beside.values()), 1)
        return (
            self.work,
            self.unit(self.ours),
            ", ".join(f"{name} {self.unit(other)}" for name, other in self.beside.items()),
            f"{value:.3f}" if self.beside else "",
            f"≤ {self.most:g}" if self.beside else f"≤ {self.unit(self.most)}",
            "met" if value <= self.most else "**missed**",
        )


@dataclass(frozen=True)
class Growth:
    """What work costs on an input and on one ten times as large, by each way of starting it."""

    work: str
    size: str
    costs: list[list[Cost] | None]  # None where the work cannot be started in that way.

    def cells(self):
        times = (" → ".join(seconds(cost.seconds) for cost in pair or ()) for pair in self.costs)
        memory = max(large.megabytes for _, large in filter(None, self.costs))
        return self.work, self.size, *times, megabytes(memory)
