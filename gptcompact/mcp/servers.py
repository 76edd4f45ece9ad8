"""A session's servers, for synchronous code. Each starts when it is first needed."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gptcompact.config.tables import McpServer
from gptcompact.errors import Failure
from gptcompact.mcp.values import Listing, RemoteResult, RemoteTool
from gptcompact.messages import Json
from gptcompact.secrets import Keys

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

    from gptcompact.mcp.connection import Connection

T = TypeVar("T")
SURVEY_SECONDS = 20  # One server that hangs must not hide the tools of the others for long.


class Servers:
    """A session's MCP servers. Their connections live on one event loop in another thread."""

    def __init__(self, configs: Mapping[str, McpServer], cwd: Path, data: Path, keys: Keys) -> None:
        self.configs = configs
        self._cwd, self._logins, self._keys = cwd, data / "mcp-logins", keys
        self._connections: dict[str, Connection] = {}
        self._portal: BlockingPortal | None = None
        self._stack = ExitStack()

    def survey(self, names: Iterable[str] | None = None) -> list[Listing]:
        """Ask each server for its tools now. A dead one stays dead, and a slow one is left out."""
        from gptcompact.mcp.connection import survey

        connections = [self._connection(name) for name in names or self.configs]
        return self._run(lambda: survey(connections, SURVEY_SECONDS))

    def listing(self, name: str) -> Listing:
        """Wait for one server, which is started anew if it has died."""
        return self._run(self._connection(name).revive)

    def owner(self, tool_id: str) -> str:
        """The SERVER of SERVER/TOOL, or nothing."""
        owners = (name for name in self.configs if tool_id.startswith(f"{name}/"))
        return max(owners, key=len, default="")

    def call(self, tool: RemoteTool, arguments: Json) -> RemoteResult:
        connection = self._connection(tool.server)
        return self._run(lambda: connection.call(tool.name, arguments))

    def stop(self, name: str) -> None:
        """End the server. Its next use starts it again."""
        self._run(self._connection(name).stop)
        del self._connections[name]

    def log_in(self, name: str, show: Callable[[str], None]) -> None:
        """`show` is given the address that the user must open. It runs in the other thread."""
        access = self._connection(name).access
        self._run(lambda: access.log_in(show))
        self.stop(name)

    def log_out(self, name: str) -> None:
        self._run(self._connection(name).access.log_out)
        self.stop(name)

    def close(self) -> None:
        """End every server, all at once."""
        if not self._portal:
            return
        from gptcompact.mcp.connection import stop_all

        with self._stack:
            self._portal.call(stop_all, self._connections.values())
        self._portal, self._connections = None, {}

    def _connection(self, name: str) -> "Connection":
        if name not in self.configs:
            raise Failure(f"There is no server {name}. The servers: {', '.join(self.configs)}.")
        if name not in self._connections:
            from gptcompact.mcp.access import ServerAccess
            from gptcompact.mcp.connection import Connection

            access = ServerAccess(name, self.configs[name], self._cwd, self._logins, self._keys)
            self._connections[name] = Connection(access)
        return self._connections[name]

    def _run(self, work: Callable[[], Awaitable[T]]) -> T:
        from anyio.from_thread import start_blocking_portal

        self._portal = self._portal or self._stack.enter_context(start_blocking_portal())
        future = self._portal.start_task_soon(work)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, this tells the server to drop the request.
