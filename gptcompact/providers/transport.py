"""HTTP, through the openai SDK. Importing this module is most of the program's start-up time."""

import os
import socket
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai

from gptcompact.messages import Json
from gptcompact.providers.debug import DebugLog
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.faults import Fault
from gptcompact.providers.http_client import HttpClient
from gptcompact.providers.loose import parse_json
from gptcompact.providers.presets import ANTHROPIC, CLOUDS, OPENAI

CONNECT_SECONDS = 5
SILENCE_SECONDS = 600
LOCAL_SILENCE_SECONDS = 3600  # A CPU may read a long prompt for that long.
_LINGER_SECONDS = 0.25
_LARGEST_EVENT = 32 << 20
_HUNG_UP = (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError)


class Transport:
    """The connection to one server."""

    def __init__(self, endpoint: Endpoint, debug: DebugLog | None) -> None:
        silence = LOCAL_SILENCE_SECONDS if endpoint.is_private else SILENCE_SECONDS
        self._endpoint = endpoint
        self._used = False
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            default_headers=_withheld(endpoint),
            timeout=httpx2.Timeout(silence, connect=CONNECT_SECONDS),
            max_retries=0,
            http_client=HttpClient(endpoint, debug),
        )

    def stream(self, endpoint: Endpoint, body: bytes) -> Generator[Json, None, None]:
        """The reply's events. The SDK's own reader would drop the connection after each reply."""
        with _faults():
            response = self._post(endpoint, body)
            try:
                yield from _events(response, endpoint.wire.last_events)
            finally:
                response.close()

    def _post(self, endpoint: Endpoint, body: bytes) -> httpx2.Response:
        """A server may close a kept connection just as it is used again, which is no fault."""
        reused, self._used = self._used, True
        url, options = endpoint.request_url, openai.RequestOptions(headers=_headers(endpoint))

        def send() -> httpx2.Response:
            return self._client.post(
                url, content=body, cast_to=httpx2.Response, stream=True, options=options
            )

        try:
            return send()
        except openai.APIConnectionError as error:
            if not (reused and isinstance(error.__cause__, _HUNG_UP)):
                raise
        return send()

    def fetch(
        self, url: str, seconds: float, body: Json | None, key_header: Mapping[str, str] | None
    ) -> Any:
        """GET, or POST `body`. `key_header` takes the place of the bearer token."""
        headers = _headers(self._endpoint, key_header)
        options: openai.RequestOptions = {"timeout": seconds, "headers": headers}
        with _faults():
            if body is None:
                return parse_json(self._client.get(url, cast_to=bytes, options=options))
            return parse_json(self._client.post(url, cast_to=bytes, body=body, options=options))

    def close(self) -> None:
        self._client.close()


def _headers(endpoint: Endpoint, key_header: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The key goes where this API and this server look for it, and the user's headers come last."""
    headers: dict[str, Any] = dict(key_header or {})
    if endpoint.wire.headers and not key_header:
        headers = endpoint.wire.headers(endpoint.key)
    if key_header or (headers and endpoint.preset in (ANTHROPIC, *CLOUDS)):
        headers["Authorization"] = openai.omit  # Other servers of that API may want either.
    if endpoint.query and endpoint.key:  # Azure's dated APIs, also behind a gateway.
        headers["api-key"] = endpoint.key
    own = {name.lower() for name in endpoint.headers}
    return {k: v for k, v in headers.items() if k.lower() not in own} | dict(endpoint.headers)


def _withheld(endpoint: Endpoint) -> dict[str, Any]:
    """The SDK sends OpenAI's account headers from the environment to any server."""
    if endpoint.preset is OPENAI or endpoint.key_name == OPENAI.key_name:
        return {}
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = ["OpenAI-Organization", "OpenAI-Project", *(s.partition(":")[0].strip() for s in lines)]
    withheld = {name: openai.omit for name in names if name.lower() not in ("", "authorization")}
    return {**withheld, "Authorization": f"Bearer {endpoint.key or 'none'}"}


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise _refusal(error.response) from None
    except (openai.APIConnectionError, httpx2.RequestError) as error:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            raise Fault(str(cause), kind="unreachable") from None
        if isinstance(cause, httpx2.TimeoutException):
            raise Fault("the server fell silent", kind="timeout") from None
        raise Fault("the connection broke", kind="transient") from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Fault(f"the request cannot be sent: {error}", kind="refused") from None


def _refusal(response: httpx2.Response) -> Fault:
    if response.is_redirect:
        problem = f"it redirects to {response.headers.get('location')}"
    elif "html" in response.headers.get("content-type", ""):
        problem = response.reason_phrase
    else:
        problem = parse_json(response.content) or response.text
    return Fault(problem, response.status_code, _retry_after(response.headers))


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0, moment.timestamp() - time.time())
    return None


def _events(response: httpx2.Response, last: tuple[str, ...]) -> Iterator[Json]:
    form = response.headers.get("content-type", "")
    if "html" in form:
        raise Fault("it answered with a web page", kind="refused")
    if form.startswith("application/json"):  # An error, or a server that does not stream.
        yield _event(response.read())
        return
    response.headers["content-type"] = "text/event-stream"  # Some label it as plain text.
    events = iter(httpx2.EventSource(response, max_event_size=_LARGEST_EVENT))
    for event in events:
        if event.data.startswith("[DONE]"):
            break
        if event.event == "error":
            raise Fault.in_stream(parse_json(event.data) or event.data)
        if event.data.strip():
            data = _event(event.data)
            yield data
            if data.get("type") in last:
                break
    else:
        return
    _drain(response, events)


def _event(data: str | bytes) -> Json:
    event = parse_json(data)
    if isinstance(event, list):
        raise Fault.in_stream(event)
    if not isinstance(event, dict):
        raise Fault("the reply is not valid JSON", kind="transient")
    return event


def _drain(response: httpx2.Response, rest: Iterator[object]) -> None:
    """Read to the end, so that the connection can be used again; hang up on one who lingers."""
    if not {"transfer-encoding", "content-length"} & response.headers.keys():
        return
    line = response.extensions["network_stream"].get_extra_info("socket")

    def hang_up() -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(_LINGER_SECONDS, hang_up)
    timer.daemon = True
    timer.start()
    try:
        with suppress(httpx2.RequestError, Fault):
            for _ in rest:
                pass
    finally:
        timer.cancel()
