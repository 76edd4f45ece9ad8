"""The tables of config.toml: a provider, an MCP server and a hook."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from typing import Any, Literal, get_args

from gptcompact.config import checks
from gptcompact.config.checks import list_of, one_of, table_of
from gptcompact.config.declare import built, setting

Api = Literal["chat", "responses", "messages"]
HookEvent = Literal[
    "pre_compact",
    "before_compaction",
    "after_compaction",
    "pre_tool_use",
    "turn_end",
    "session_end",
]


@dataclass(frozen=True)
class ProviderConfig:
    """A `[providers.NAME]` table: a new provider, or changes to a preset."""

    base_url: str = setting("", checks.text, "The server's address.")
    api_key_env: str = setting("", checks.text, "The environment variable that holds the key.")
    api: Api | None = setting(
        None, one_of(Api), f"{', '.join(get_args(Api)[:-1])} or {get_args(Api)[-1]}."
    )
    context_window: int | None = setting(None, checks.window_size, "The window of its models.")
    options: Mapping[str, Any] = setting(
        dict, table_of(checks.json_value), "More fields for each request."
    )
    headers: Mapping[str, str] = setting(
        dict, table_of(checks.word), "More HTTP headers for each request."
    )


@dataclass(frozen=True)
class McpServer:
    """An `[mcp_servers.NAME]` table: a command to start, or an address."""

    command: str = setting("", checks.text, "The program to start.")
    args: tuple[str, ...] = setting((), list_of(checks.word), "Its arguments.")
    env: Mapping[str, str] = setting(dict, table_of(checks.word), "Its environment variables.")
    cwd: str = setting("", checks.text, "The folder to start it in.")
    url: str = setting("", checks.text, "The address of a server that is already running.")
    headers: Mapping[str, str] = setting(dict, table_of(checks.word), "HTTP headers for it.")
    timeout: float = setting(120, checks.amount, "Seconds for a call.")


@dataclass(frozen=True)
class HookCommand:
    """A `[[hooks]]` table: a command that runs at an event."""

    event: HookEvent = setting(MISSING, one_of(HookEvent), "When it runs.")
    command: str = setting(MISSING, checks.command, "What the shell runs.")
    timeout: float = setting(60, checks.amount, "Seconds that it may take.")


def providers(value: Any) -> dict[str, ProviderConfig]:
    return {name.lower(): item for name, item in table_of(built(ProviderConfig))(value).items()}


def mcp_server(value: Any) -> McpServer:
    server: McpServer = built(McpServer)(value)
    if bool(server.command) == bool(server.url):
        raise ValueError("a server needs either a command or a url")
    return server
