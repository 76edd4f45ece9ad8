"""How a server is reached: a process that we start, or an address with headers or OAuth."""

import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client import oauth
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from gptcompact.config.paths import APP
from gptcompact.config.tables import McpServer
from gptcompact.errors import Failure
from gptcompact.files import MOST_INPUT_BYTES
from gptcompact.secrets import Keys
from gptcompact.text import decode, squeeze

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
# Beside the SDK's own few (HOME, PATH, USER and the like), a server inherits only these.
_INHERITED = re.compile(
    r"LANG|LC_\w+|TZ|TMPDIR|(WAYLAND_)?DISPLAY|XDG_\w+|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|(?i:(https?|all|no)_proxy)"
)
# The SDK gives a server its own process group, but ends that group only if the server ignores
# the end of its input. This ends it whenever the server exits, and when we are killed.
_SUPERVISOR = """
if ! command -v "$1" >/dev/null; then
    echo "There is no program $1. Install it, or give its full path." >&2; exit
fi
(while kill -0 $PPID; do sleep 1; done; kill -KILL 0) </dev/null >/dev/null 2>&1 &
(exec "$@")
echo "[exit $?]" >&2
kill -KILL 0
"""
_LAST_WORDS_BYTES = 500
_CONNECT_SECONDS = 30


def expand(text: str) -> str:
    """Fill in `${NAME}` and `${NAME:-default}` from the environment."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in os.environ:
            raise Failure(f"its settings use ${{{name}}}, which is not set. Export it first.")
        return os.environ.get(name) or default or ""

    return _VARIABLE.sub(value, text)


@dataclass
class ServerAccess:
    """The way to one server, and the sign-in to it."""

    name: str
    config: McpServer
    cwd: Path
    logins: Path  # The folder of OAuth tokens.
    keys: Keys
    last_words: str = ""  # The end of the last process's stderr, or the last HTTP error.

    def transport(self) -> AbstractAsyncContextManager[Any]:
        self.last_words = ""
        return self._http() if self.config.url else self._process()

    async def log_in(self, show: Callable[[str], None]) -> None:
        async def open_url(url: str) -> None:
            show(url)

        auth = self._own_auth()
        try:
            await oauth.authorize_in_browser(auth, open_url=open_url)
        except oauth.OAuthError as error:
            raise Failure(
                f"Signing in to {self.name} failed: {error}. Try again, or put a token in its "
                "`headers`."
            ) from error

    async def log_out(self) -> None:
        try:
            await self._own_auth().delete_tokens()
        except oauth.OAuthError as error:
            raise Failure(f"Signing out of {self.name} failed: {error}.") from error

    @property
    def uses_oauth(self) -> bool:
        return bool(self.config.url) and "authorization" not in map(str.lower, self.config.headers)

    def _own_auth(self) -> oauth.UserAuth:
        if not self.uses_oauth:
            raise Failure("Only a server with a `url` and no Authorization header has a sign-in.")
        return self._auth(oauth.FileOAuthStore(self.logins, encryption_key=None))

    def _auth(self, store: oauth.OAuthStore) -> oauth.UserAuth:
        """It uses and renews stored tokens, but never opens a browser by itself."""
        return oauth.OAuthApp(APP, store=store).auth(expand(self.config.url), user_id="local")

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        headers = {name: expand(value).strip() for name, value in self.config.headers.items()}
        auth = None
        if self.uses_oauth:  # Merely reading the file store would create it.
            auth = (
                self._own_auth() if self.logins.exists() else self._auth(oauth.InMemoryOAuthStore())
            )
        timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)
        url, hooks = expand(self.config.url), {"response": [self._note_status]}
        async with (
            httpx2.AsyncClient(
                headers=headers, auth=auth, timeout=timeout, event_hooks=hooks
            ) as http,
            streamable_http_client(
                url,
                http_client=http,
                keep_open_on_network_error=True,
                max_sse_event_size=MOST_INPUT_BYTES,
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave it out."""
        if response.request.method == "POST":
            self.last_words = f"[HTTP {response.status_code}]" if response.is_error else ""

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Any]:
        config = self.config
        inherited = {k: v for k, v in self.keys.environment().items() if _INHERITED.fullmatch(k)}
        parameters = StdioServerParameters(
            command="/bin/sh",
            args=["-c", _SUPERVISOR, "sh", *map(_word, (config.command, *config.args))],
            env=inherited | {name: expand(value) for name, value in config.env.items()},
            cwd=self.cwd / _word(config.cwd),
        )
        with tempfile.TemporaryFile("a+", encoding="utf-8") as errors:
            try:
                async with stdio_client(parameters, errors) as streams:
                    yield streams
            finally:
                self.last_words = _ending(errors)


def _word(text: str) -> str:
    return os.path.expanduser(expand(text))  # noqa: PTH111  # Path's would rewrite other words.


def _ending(file: TextIO) -> str:
    start = max(os.fstat(file.fileno()).st_size - _LAST_WORDS_BYTES, 0)
    text = decode(os.pread(file.fileno(), _LAST_WORDS_BYTES, start))
    return squeeze(text.partition("\n")[2] if start else text)
