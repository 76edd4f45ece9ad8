"""Everything that a flag, the environment or config.toml can set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gptcompact.messages import Json, Natural

Api = Literal["chat", "responses"]
Mode = Literal["auto", "model", "off"]
Strategy = Literal["auto", "rules", "resume"]
HookEvent = Literal[
    "pre_compact",
    "before_compaction",
    "after_compaction",
    "pre_tool_use",
    "turn_end",
    "session_end",
]


@dataclass(frozen=True)
class ModelChoice:
    """Which model, and where. A conversation remembers it. Empty fields are left to discovery."""

    name: str = ""
    base_url: str = ""
    api: Api | None = None
    context_window: Natural | None = None
    effort: str = ""
    max_reply: Natural | None = None
    options: Json = field(default_factory=dict)  # More fields for each request.


@dataclass(frozen=True)
class ProviderConfig:
    """A `[providers.NAME]` table: a new provider, or changes to a preset."""

    base_url: str = ""
    api_key_env: str = ""
    api: Api | None = None
    context_window: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class McpServer:
    """An `[mcp_servers.NAME]` table: a command to start, or an address."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 120


@dataclass(frozen=True)
class HookCommand:
    event: HookEvent
    command: str
    timeout: float = 60


@dataclass(frozen=True)
class Settings:
    model: str = ""
    base_url: str = ""
    api: Api | None = None
    context_window: int | None = None
    effort: str = ""
    max_reply: int | None = None
    summary_model: str = ""
    system: str = ""
    compaction: Mode = "auto"
    strategy: Strategy = "auto"
    threshold: float = 0.8
    context_ceiling: int = 272_000
    max_parts: int = 25
    max_steps: int | None = None
    max_cost: float | None = None
    shell_timeout: float = 600
    memory: bool = False
    allow: tuple[str, ...] = ()
    sandbox: bool = False
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    providers: Mapping[str, ProviderConfig] = field(default_factory=dict)
    hooks: tuple[HookCommand, ...] = ()
    # These belong to one run, so only flags set them.
    save: bool = True
    tools: bool = True
    until_complete: bool = False
    verify: str = ""
    debug: bool = False
    schema: Json | None = None
