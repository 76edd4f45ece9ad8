"""What a session needs of its hooks and tools. Their registries lie above it, and fit these."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from gptcompact.config import Settings
from gptcompact.messages import ToolSpec
from gptcompact.points import Point, Verdict

P = TypeVar("P", bound=Point)
S = TypeVar("S")  # The session.


class SessionHooks(Protocol[S]):
    """The hooks, as a session sees them."""

    def add_first(
        self, name: str, point: type[P], hook: Callable[[S, P], Verdict | None]
    ) -> None: ...

    def fire(self, session: S, point: Point) -> list[Verdict]: ...


class SessionTool(Protocol):
    """A tool, as a session sees it."""

    @property
    def spec(self) -> ToolSpec: ...

    @property
    def offered(self) -> Callable[[Settings], bool]: ...

    @property
    def reads_only(self) -> bool: ...

    @property
    def run(self) -> Callable[[Any], object]:
        """Only the tool runner calls it, with a ToolUse."""
