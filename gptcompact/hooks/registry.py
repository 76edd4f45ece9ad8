"""Hooks by the point at which they run."""

from collections.abc import Callable
from typing import Any, TypeVar

from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.points import Point, PreToolUse, Rewrite, Verdict, Veto
from gptcompact.session import Session

P = TypeVar("P", bound=Point)


class Hooks:
    """A session's hooks, in order."""

    def __init__(self) -> None:
        self._hooks: list[tuple[type, str, Callable[[Session, Any], Verdict | None]]] = []

    def add(self, name: str, point: type[P], hook: Callable[[Session, P], Verdict | None]) -> None:
        """Hooks run in the order of their adding. One that raises Failure ends the turn."""
        self._hooks.append((point, name, hook))

    def add_first(
        self, name: str, point: type[P], hook: Callable[[Session, P], Verdict | None]
    ) -> None:
        """For a hook whose work the others must see."""
        self._hooks.insert(0, (point, name, hook))

    def fire(self, session: Session, point: Point) -> list[Verdict]:
        verdicts = []
        for kind, name, hook in self._hooks:
            if isinstance(point, kind):
                try:
                    verdict = hook(session, point)
                except (Failure, BrokenPipeError):
                    raise
                except Exception as error:
                    verdict = report_broken(session, point, f"The hook {name} failed: {error!r}")
                if verdict:
                    verdicts.append(verdict)
                if isinstance(verdict, Veto):
                    break
                if isinstance(verdict, Rewrite) and isinstance(point, PreToolUse):
                    point = PreToolUse(verdict.apply(point.call))
        return verdicts


def report_broken(session: Session, point: Point, problem: str) -> Veto | None:
    """A broken hook is passed over, unless it was guarding a tool call."""
    session.emit(Notice(problem, "warning"))
    return Veto(problem) if isinstance(point, PreToolUse) else None
