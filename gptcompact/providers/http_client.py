"""The HTTP client under the SDK: it ends a response that has no end, and keeps the debug log."""

import ssl
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import httpx2

from gptcompact.providers.debug import DebugLog
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import ProviderError
from gptcompact.providers.faults import Fault

# For a stream that goes on without writing anything, which the cap on a reply does not see.
MOST_RESPONSE_BYTES = 128 << 20
MOST_RESPONSE_SECONDS = 2 * 3600
MOST_LOCAL_RESPONSE_SECONDS = 12 * 3600
_KEEP_SECONDS = 60


class HttpClient(httpx2.Client):
    """An HTTP client whose responses are bounded, and logged with `--debug`."""

    def __init__(self, endpoint: Endpoint, debug: DebugLog | None) -> None:
        self._endpoint, self._debug = endpoint, debug
        # Plain HTTP needs no certificates, which take 20 ms to load: this context trusts nobody.
        secure = endpoint.url.lower().startswith("https")
        try:
            super().__init__(
                verify=secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=secure or not endpoint.is_loopback,  # No proxy can reach our loopback.
                limits=httpx2.Limits(keepalive_expiry=_KEEP_SECONDS),
                headers={"Accept-Encoding": "identity"} if debug else None,
            )
        except (OSError, ValueError, httpx2.InvalidURL) as problem:
            cause = Fault(str(problem)).cause(endpoint)
            advice = "Check HTTPS_PROXY, ALL_PROXY (http:// or socks5://) and SSL_CERT_FILE."
            raise ProviderError(f"Cannot set up a connection: {cause}. {advice}") from None

    def send(
        self, request: httpx2.Request, *, stream: bool = False, **rest: Any
    ) -> httpx2.Response:
        debug, endpoint = self._debug, self._endpoint
        number = (
            debug.request(endpoint, str(request.url), request.headers, request.content)
            if debug
            else 0
        )
        try:
            response = super().send(request, stream=True, **rest)
        except httpx2.RequestError as error:
            if debug:
                debug.failure(endpoint, number, error)
            raise
        keep = None
        if debug:
            keep = partial(debug.response, endpoint, number, response.status_code, response.headers)
        assert isinstance(response.stream, httpx2.SyncByteStream)
        seconds = MOST_LOCAL_RESPONSE_SECONDS if endpoint.is_private else MOST_RESPONSE_SECONDS
        response.stream = _BoundedStream(response.stream, seconds, keep)
        if not stream:
            try:
                response.read()
            finally:
                response.close()
        return response


class _BoundedStream(httpx2.SyncByteStream):
    """`keep` gets all that came, once the stream is closed."""

    def __init__(
        self, stream: httpx2.SyncByteStream, seconds: float, keep: Callable[[bytes], None] | None
    ) -> None:
        self._stream, self._keep = stream, keep
        self._deadline = time.monotonic() + seconds
        self._chunks: list[bytes] = []

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            size += len(chunk)
            if size > MOST_RESPONSE_BYTES or time.monotonic() > self._deadline:
                raise Fault("the response had no end", kind="timeout")
            if self._keep:
                self._chunks.append(chunk)
            yield chunk

    def close(self) -> None:
        self._stream.close()
        if self._keep:
            self._keep(b"".join(self._chunks))
