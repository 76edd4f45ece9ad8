"""Hooks against runs that go nowhere: a call repeated for ever, a reply that was cut off."""

from collections import deque

from gptcompact.errors import LimitReached
from gptcompact.events import Notice
from gptcompact.points import AfterStep, Nudge, TurnStart
from gptcompact.session import Session
from gptcompact.session.meter import measure

WARN_AT, STOP_AT = 4, 8
STOP_POLLING_AT = 30  # A call whose result keeps changing may be waiting for something.
_LONGEST_CYCLE = 6
_MOST_CONTINUATIONS = 3
_TOO_LONG = "[Your reply was cut off at the output limit. Work in smaller pieces.]"


class Repeats:
    """The hooks that warn, and then stop, a model that repeats its calls."""

    def __init__(self) -> None:
        self._calls: deque[int] = deque(maxlen=STOP_POLLING_AT)
        self._steps: deque[int] = deque(maxlen=_LONGEST_CYCLE * STOP_AT)

    def turn_start(self, session: Session, point: TurnStart) -> None:
        self._calls.clear()
        self._steps.clear()

    def after_step(self, session: Session, point: AfterStep) -> Nudge | None:
        if not point.reply.calls or point.succeeded("complete"):
            return None
        # Handovers in a row go nowhere, however their summaries are worded.
        calls = tuple((c.name, c.name != "new_session" and c.arguments) for c in point.reply.calls)
        results = tuple(result.content.replace(result.id, "") for result in point.results)
        self._calls.append(hash(calls))
        self._steps.append(hash((calls, results)))
        same = _run_length(self._steps)
        if _goes_in_circles(list(self._steps)) or _run_length(self._calls) == STOP_POLLING_AT:
            raise LimitReached(
                f"Stopped, as the model keeps repeating the same `{calls[0][0]}` call. "
                "Continue the conversation to steer it."
            )
        if same == WARN_AT:
            return Nudge(f"[This call gave the same result {same} times. Try something else.]")
        return None


class CutOff:
    """The hooks that let a reply go on after it ran into the end of the window."""

    def __init__(self) -> None:
        self._continuations = 0

    def turn_start(self, session: Session, point: TurnStart) -> None:
        self._continuations = 0

    def after_step(self, session: Session, point: AfterStep) -> Nudge | None:
        if not point.reply.failed:
            return None
        if point.reply.calls:
            return Nudge(_TOO_LONG) if any(result.failed for result in point.results) else None
        gauge = measure(session)
        # A local server has no output limit but its window, which may have been overstated.
        full = not gauge.fits or (session.model.single_slot and not session.model.has_users_cap)
        crowded = full and gauge.size([point.reply]) < gauge.window // 2
        if crowded and self._continuations < _MOST_CONTINUATIONS:
            self._continuations += 1
            session.emit(Notice("The reply ran into the end of the window; it goes on."))
            return Nudge("[Your reply was cut off. Go on from exactly where it stopped.]")
        if session.settings.until_complete:  # The hook that nudges also limits how often.
            return Nudge(_TOO_LONG)
        raise LimitReached(
            "The reply was cut off at its cap, or by the provider. "
            "Ask the model to go on, raise --max-reply, or /retry."
        )


def _goes_in_circles(steps: list[int]) -> bool:
    """Whether the newest steps are a few different ones, STOP_AT times over."""
    cycles = range(1, len(steps) // STOP_AT + 1)
    return any(len(set(steps[-cycle * STOP_AT :])) <= cycle for cycle in cycles)


def _run_length(values: deque[int]) -> int:
    return next((n for n, value in enumerate(reversed(values)) if value != values[-1]), len(values))
