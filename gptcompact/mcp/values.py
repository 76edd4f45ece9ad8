"""What servers offer and answer, in our own types."""

from dataclasses import dataclass
from typing import Literal

from gptcompact.messages import Json


@dataclass(frozen=True)
class RemoteTool:
    """A tool that a server offers."""

    server: str
    name: str
    description: str
    schema: Json

    @property
    def id(self) -> str:
        return f"{self.server}/{self.name}"


@dataclass(frozen=True)
class Listing:
    """A server's state, and its tools if it is ready."""

    server: str
    state: Literal["ready", "slow", "dead"]
    problem: str = ""
    tools: tuple[RemoteTool, ...] = ()
    protocol: str = ""
    instructions: str = ""  # The server's own advice on using it.
    restarted: bool = False  # It had died, and has just been started anew.


@dataclass(frozen=True)
class RemoteResult:
    """What a server's tool returned."""

    text: str
    failed: bool
    images: tuple[str, ...]  # As `data:` URLs.
