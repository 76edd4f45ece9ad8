"""The value that every hook, tool and command receives."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gptcompact import search
from gptcompact.config import Paths, Settings
from gptcompact.events import Ask, Emit, Notice, Progress
from gptcompact.log.conversation import Conversation
from gptcompact.log.naming import name_after
from gptcompact.log.store import Store
from gptcompact.mcp import Servers
from gptcompact.messages import Kind, Message, ToolSpec
from gptcompact.points import Point, Verdict
from gptcompact.providers import Model
from gptcompact.running.jobs import Jobs
from gptcompact.secrets import Keys
from gptcompact.session.extensions import SessionHooks, SessionTool
from gptcompact.session.ledger import Ledger
from gptcompact.skills import Library, find_library
from gptcompact.tokens import Tokenizer

if TYPE_CHECKING:
    from gptcompact.running.sandbox import Sandbox

T = TypeVar("T")


@dataclass
class Session:
    """An open conversation, with the model, the tools and the settings that work on it."""

    settings: Settings
    paths: Paths
    cwd: Path
    store: Store
    conversation: Conversation
    model: Model
    summary_model: Model | None  # None when the chat model writes the summaries.
    tokenizer: Tokenizer
    keys: Keys
    hooks: SessionHooks["Session"]
    tools: Mapping[str, SessionTool]
    emit: Emit
    ask: Ask
    interactive: bool = False
    instructions: str | None = None  # This run's `--system`.
    learnt_window: int | None = None  # From an overflow in this run.
    agrees: bool = False  # `--yes`: every question is answered.
    ask_user: Ask | None = None  # Reaches the person at the REPL, even with `--yes`.
    approved: set[str] = field(default_factory=set)  # The rules of this conversation.
    sandbox: "Sandbox | None" = None
    jobs: Jobs = field(default_factory=Jobs)
    ledger: Ledger = field(default_factory=Ledger)
    _states: dict[type, Any] = field(default_factory=dict)

    @cached_property
    def index(self) -> "search.Index":
        return search.Index(
            self.store.index_path if self.settings.save else None,
            warn=lambda text: self.emit(Notice(text, "warning")),
            announce=lambda text: self.emit(Progress(text)),
        )

    @cached_property
    def servers(self) -> Servers:
        return Servers(self.settings.mcp_servers, self.cwd, self.paths.data, self.keys)

    @cached_property
    def library(self) -> Library:
        return find_library(self.cwd, self.paths.config)

    @property
    def offered(self) -> dict[str, SessionTool]:
        return {name: tool for name, tool in self.tools.items() if tool.offered(self.settings)}

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.offered.values() if self.model.takes_tools]

    def state_of(self, kind: type[T]) -> T:
        """This session's one value of a class, in which a layer above keeps its own state."""
        state: T = self._states.setdefault(kind, kind())
        return state

    def path(self, written: str) -> Path:
        return self.cwd / os.path.expanduser(written)  # noqa: PTH111  # Path's raises on "~x".

    def is_in_project(self, path: Path) -> bool:
        """Whether it lies in the working directory, and is none of the program's own files."""
        target = path.resolve()
        return target.is_relative_to(self.cwd.resolve()) and not self.paths.is_private(target)

    def short_name(self, target: Path) -> str:
        """A resolved path as people and the model are shown it."""
        cwd = self.cwd.resolve()
        return str(target.relative_to(cwd) if target.is_relative_to(cwd) else target)

    def fire(self, point: Point) -> list[Verdict]:
        return self.hooks.fire(self, point)

    def add(self, message: Message, whole: str | None = None) -> Message:
        """Store a message at the end of the context, with any secret taken out."""
        message, whole = self.keys.scrub(message), whole and self.keys.redact(whole)
        if message.kind != "hint":
            self.save(name_after(message))
        return self.conversation.append(self.tokenizer.stamp(message), whole)

    def tell(self, text: str, kind: Kind = "note") -> Message:
        """Speak to the model as the program."""
        return self.add(Message("user", text, kind=kind))

    def save(self, stem: str) -> None:
        """A conversation goes to disk with its first message, so an empty one leaves nothing."""
        if self.settings.save and not self.conversation.name:
            self.conversation = self.store.save(self.conversation.folder, stem=stem)

    def settle(self) -> None:
        """Write down what requests have used. Only the main thread writes to the log."""
        while self.ledger.unsettled:
            self.conversation.charge(self.ledger.unsettled.popleft())
