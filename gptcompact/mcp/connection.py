"""The life of one server: its start, its list of tools, calls to them, and its end."""

import asyncio
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version

import anyio
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
)
from mcp.types import Implementation
from pydantic_core import ValidationError

from gptcompact.config.paths import APP
from gptcompact.errors import Failure
from gptcompact.mcp.access import ServerAccess
from gptcompact.mcp.contents import mend_listing, result_of
from gptcompact.mcp.values import Listing, RemoteResult, RemoteTool
from gptcompact.messages import Json
from gptcompact.text import one_line

LEAST_START_SECONDS = 60  # `npx` and `uvx` may have to download the server first.
MOST_PAGES = 200
_PROBLEM_CHARS = 700

# Without a handler, Python would print the SDK's tracebacks, as for a banner on a server's stdout.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """The link to one server. Its methods run on the event loop, where a task holds it open."""

    def __init__(self, access: ServerAccess) -> None:
        self.access = access
        self.name = access.name
        self._client: Client | None = None
        self._life: asyncio.Task[None] | None = None
        self._problem = ""

    async def listing(self) -> Listing:
        """Asking for the tools is also what shows that the server is still there."""
        if client := await self._started():
            try:
                tools, advice = await self._tools(client), client.instructions or ""
                return Listing(self.name, "ready", "", tools, client.protocol_version, advice)
            except Exception as error:
                await self._give_up(error)
        return Listing(self.name, "dead", self._problem)

    async def revive(self) -> Listing:
        """The listing, after a new start if an earlier one has ended."""
        was_started = self._life is not None
        listing = await self.listing()
        if listing.state == "ready" or not was_started:
            return listing
        await self.stop()
        self._life = None
        return replace(await self.listing(), restarted=True)

    async def call(self, tool: str, arguments: Json) -> RemoteResult:
        """A call is never sent twice, as it may have run."""
        if not (client := await self._started()):
            raise Failure(f"The server {self.name} is dead: {self._problem}")
        try:
            return result_of(await client.call_tool(tool, arguments, self.access.config.timeout))
        except RequestTimeoutError:
            raise Failure(
                f"No answer within {self.access.config.timeout:g} s (the server's `timeout`). "
                "The call was cancelled, but may have run."
            ) from None
        except ConnectionClosedError as error:
            await self._give_up(error)
            raise Failure(
                f"The server {self.name} died, and the call may have run: {self._problem} "
                "Its next use starts it again."
            ) from None
        except Exception as error:
            raise Failure(f"The call failed: {self._describe(error)}") from error

    async def stop(self) -> None:
        if self._life:
            self._scope.cancel()
            await asyncio.shield(self._life)

    async def _started(self) -> Client | None:
        if not self._life:
            self._settled, self._scope, self._problem = anyio.Event(), anyio.CancelScope(), ""
            self._life = asyncio.create_task(self._live())
        await self._settled.wait()
        return self._client

    async def _give_up(self, error: Exception) -> None:
        with anyio.CancelScope(shield=True):
            await self.stop()  # First, so that the last words of the process are in.
        self._problem = self._problem or self._describe(error)

    async def _live(self) -> None:
        seconds = max(self.access.config.timeout, LEAST_START_SECONDS)
        try:
            with self._scope:
                self._scope.deadline = anyio.current_time() + seconds
                # The old handshake goes first, as old servers hang or crash on the new greeting.
                try:
                    await self._serve("legacy")
                except Exception as error:
                    if self._settled.is_set() or type(_cause(error)) is not MCPError:
                        raise
                    await self._serve("auto")
            if not self._settled.is_set():
                self._problem = self._describe(Failure(f"it did not start within {seconds:g} s"))
        except Exception as error:
            self._problem = self._describe(error)
        finally:
            self._client = None
            self._settled.set()

    async def _serve(self, mode: str) -> None:
        async with Client(
            self.access.transport(),
            mode=mode,
            client_info=Implementation(name=APP, version=version(APP)),
            middleware=[mend_listing],
            validate_tool_results=False,  # The model can read a result that breaks its schema.
        ) as client:
            self._client, self._scope.deadline = client, math.inf
            self._settled.set()
            await anyio.sleep_forever()

    async def _tools(self, client: Client) -> tuple[RemoteTool, ...]:
        if client.server_capabilities.tools is None:
            return ()
        tools, cursor, name = {}, None, self.name
        with anyio.fail_after(self.access.config.timeout):
            for _ in range(MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                for t in page.tools:
                    tools[t.name] = RemoteTool(name, t.name, t.description or "", t.input_schema)
                if not page.next_cursor or page.next_cursor == cursor:
                    break
                cursor = page.next_cursor
        return tuple(tools.values())

    def _describe(self, error: BaseException) -> str:
        match cause := _cause(error):
            case AuthorizationRequiredError():
                return f"it needs a sign-in. The user can run /mcp login {self.name}"
            case ValidationError():
                text = "its answer is malformed"
            case TimeoutError():
                text = "it does not answer"
            case _:
                text = str(cause) or type(cause).__name__
        said = f"{text.rstrip('.')}. {self.access.last_words}"
        return one_line(self.access.keys.redact(said), _PROBLEM_CHARS)


async def survey(connections: Sequence[Connection], seconds: float) -> list[Listing]:
    """Every listing that comes in time. The slow servers go on starting."""
    listings = [Listing(connection.name, "slow") for connection in connections]

    async def ask(number: int) -> None:
        listings[number] = await connections[number].listing()

    with anyio.move_on_after(seconds):
        async with anyio.create_task_group() as group:
            for number in range(len(connections)):
                group.start_soon(ask, number)
    return listings


async def stop_all(connections: Iterable[Connection]) -> None:
    await asyncio.gather(*(connection.stop() for connection in connections))


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
