"""A strict loopback server for all three APIs. Tests and scripts both use it.

with Server(window=8000) as server:
    server.queue(call("shell", command="ls"), error(429, retry_after=0), "Done.")
    ...  # Point a client at server.url.
    assert not server.violations
    assert "ls" in server.requests[-1].text
"""

import json
import re
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

from tests.support import claude

MODEL = "test-model"
DEFAULT_TEXT = "Hello from the server."
APIS = {"/chat/completions": "chat", "/responses": "responses", "/messages": "messages"}


@dataclass(frozen=True)
class Reply:
    """What to answer. A plain string stands for `Reply(text)`."""

    text: str = ""
    calls: Sequence[tuple[str, Any]] = ()  # Name and arguments: a dict, or a string sent as it is.
    reasoning: str = ""
    finish: str | None = "auto"  # "length", "content_filter"...; None ends the stream without one.
    usage: Any = True  # True: honest. None: absent. An int: that input count. A dict: as it is.
    delay: float = 0  # Seconds before the answer begins.
    gap: float = 0  # Seconds between chunks.
    piece: int = 16  # Characters in a chunk.
    drop: bool = False  # Break the connection after the content.
    stream_error: Any = None  # An error object, sent inside the stream after the content.
    chunks: Sequence[Any] | None = None  # The whole stream instead: JSON events, or raw bytes.
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None  # Sent instead of a stream: JSON, or raw bytes.


def call(name, /, **arguments):
    """One tool call. For parallel ones: `Reply(calls=[("read", {...}), ("shell", {...})])`."""
    return Reply(calls=[(name, arguments)])


def error(status, message="Something went wrong.", *, retry_after=None, **fields):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply(status=status, headers=headers, body={"error": {"message": message, **fields}})


class Request:
    """A request to any API. `.raw` is its bytes, `.body` its JSON, the rest is API-neutral."""

    def __init__(self, path, headers, raw):
        self.path, _, self.query = path.partition("?")
        self.headers, self.raw = headers, raw  # Header names are in lower case.
        self.time = time.perf_counter()
        self.api = next(api for end, api in APIS.items() if self.path.endswith(end))
        self.body = json.loads(raw)
        self.cached = 0  # Tokens at the start that repeat the previous request.
        self.written, self.written_for = 0, "5m"  # Tokens that Messages put into its cache.

    @cached_property
    def prefixes(self):
        return claude.prefixes(self.body)

    @cached_property
    def messages(self):
        """Chat-style dicts whose `content` is always a string; pictures are under `images`."""
        if self.api == "responses":
            return _from_items(self.body)
        if self.api == "messages":
            return claude.chat_messages(self.body)
        return [_flat(message) for message in self.body["messages"]]

    @cached_property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or ()]

    @cached_property
    def text(self):
        """Every message's text and calls, in order."""
        parts = []
        for message in self.messages:
            parts.append(message["content"])
            for made in message.get("tool_calls") or ():
                parts += [made["function"]["name"], made["function"]["arguments"]]
        return "\n".join(parts)

    @cached_property
    def prompt(self):
        """The bytes that the model would read."""
        return ((json.dumps(self.body["tools"]) if self.tools else "") + self.text).encode()

    @property
    def tokens(self):
        return (self.prefixes[-1].size if self.api == "messages" else len(self.prompt)) // 4 + 1

    @property
    def max_tokens(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)


def _flat(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": content}
    text = "\n\n".join(part["text"] for part in content if "text" in part)
    urls = [part["image_url"] for part in content if "image_url" in part]
    images = [url if isinstance(url, str) else url["url"] for url in urls]
    return {**message, "content": text, **({"images": images} if images else {})}


def _from_items(body):
    system, items = body.get("instructions"), body["input"]
    messages = [{"role": "system", "content": system}] if system else []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind = item.get("type", "message")
        if kind == "message":
            role = "system" if item["role"] == "developer" else item["role"]
            if role == "assistant" and messages and messages[-1]["role"] == role:
                messages[-1]["content"] += _flat(item)["content"]  # One reply, several items.
            else:
                messages.append(_flat({"role": role, "content": item["content"]}))
        elif kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            made = _chat_call(item["call_id"], item["name"], item["arguments"])
            messages[-1].setdefault("tool_calls", []).append(made)
        elif kind == "function_call_output":
            result = {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
            messages.append(_flat(result))
    return messages


def _chat_call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


# What the strictest real servers insist on.

_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_MAY_FOLLOW = {
    None: ("system", "user"),
    "system": ("user",),
    "user": ("assistant",),
    "assistant": ("user", "tool"),
    "tool": ("tool", "assistant"),
}


def faults(request):
    messages, before = request.messages, None
    for at, message in enumerate(messages):
        role = message["role"]
        if role not in _MAY_FOLLOW.get(before, ()):
            yield f"message {at}: {role} cannot follow {before}"
        if not (message["content"].strip() or message.get("tool_calls") or message.get("images")):
            yield f"message {at} is empty"
        before = role
    paused = request.api == "messages" and request.prefixes[-1].block["type"] == "server_tool_use"
    if before not in ("user", "tool") and not paused:
        yield f"the last message is from {before}"
    if request.body.get("tools") == []:
        yield "tools is an empty list"
    yield from _call_faults(messages, request.tools)
    if request.api == "messages":
        yield from claude.faults(request)
    if request.api == "responses" and isinstance(items := request.body["input"], list):
        yield from _item_faults(items)


def _item_faults(items):
    for item, after in zip(items, [*items[1:], {"role": "user"}], strict=True):
        if item.get("type") == "reasoning" and after.get("role") == "user":
            yield "a reasoning item was provided without its required following item"


def _call_faults(messages, tools):
    seen, waiting = set(), set()
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield f"result {message['tool_call_id']} answers no call"
            waiting.discard(message["tool_call_id"])
            continue
        if waiting:
            yield f"calls without results: {sorted(waiting)}"
        waiting = set()
        for made in message.get("tool_calls") or ():
            if made["id"] in seen or not _ID.fullmatch(made["id"]):
                yield f"call id {made['id']!r} is repeated or invalid"
            if not _NAME.fullmatch(made["function"]["name"]):
                yield f"call {made['id']} has an invalid name"
            if not isinstance(json.loads(made["function"]["arguments"]), dict):
                yield f"the arguments of {made['id']} are no object"
            seen.add(made["id"])
            waiting.add(made["id"])
    if seen and not tools:
        yield "tool calls in the history, but no tools"


def _shared(left, right):
    """The length of the common start of two byte strings."""
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if left[low:middle] == right[low:middle] else (low, middle - 1)
    return low


# A reply on the wire: the stream's events, and the whole for clients that do not stream.


def _pieces(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def _counts(request, reply, calls):
    """The tokens read, written and thought; or the usage to send as it is."""
    if not reply.usage or isinstance(reply.usage, dict):
        return reply.usage or None
    read = request.tokens if reply.usage is True else reply.usage
    wrote = len((reply.text + reply.reasoning + "".join(c[2] for c in calls)).encode()) // 4 + 1
    return read, wrote, len(reply.reasoning) // 4


def _usage(request, reply, calls):
    if not isinstance(counts := _counts(request, reply, calls), tuple):
        return counts
    read, wrote, thought = counts
    into, out = ("prompt", "completion") if request.api == "chat" else ("input", "output")
    return {
        f"{into}_tokens": read,
        f"{into}_tokens_details": {"cached_tokens": min(request.cached, read)},
        f"{out}_tokens": wrote,
        f"{out}_tokens_details": {"reasoning_tokens": thought},
        "total_tokens": read + wrote,
    }


def _chat(request, reply, calls, number):
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": request.body.get("model")}
    usage = _usage(request, reply, calls)
    finish = reply.finish if reply.finish != "auto" else "tool_calls" if calls else "stop"

    def chunk(delta, finish=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return {**head, "object": "chat.completion.chunk", "choices": choices}

    content = [chunk({"role": "assistant", "content": ""})]
    content += [chunk({"reasoning_content": p}) for p in _pieces(reply.reasoning, reply.piece)]
    content += [chunk({"content": p}) for p in _pieces(reply.text, reply.piece)]
    for index, (call_id, name, arguments) in enumerate(calls):
        parts = [{"function": {"arguments": p}} for p in _pieces(arguments, reply.piece)]
        for part in [_chat_call(call_id, name, ""), *parts]:
            content.append(chunk({"tool_calls": [{"index": index, **part}]}))
    ending = [chunk({}, finish)]
    if usage and (request.body.get("stream_options") or {}).get("include_usage"):
        ending.append({**chunk({}), "choices": [], "usage": usage})
    message = {"role": "assistant", "content": reply.text}
    if calls:
        message["tool_calls"] = [_chat_call(*made) for made in calls]
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    whole = {**head, "object": "chat.completion", "choices": choices, "usage": usage}
    return content, [*ending, b"data: [DONE]\n\n"], whole


def _items(reply, calls, number):
    """Each output item, with the name of its delta events and the text that they carry."""
    if text := reply.reasoning:
        summary = [{"type": "summary_text", "text": text}]
        item = {"id": f"rs_{number}", "summary": summary, "encrypted_content": f"sealed-{number}"}
        yield {"type": "reasoning", **item}, "reasoning_summary_text", text
    if text := reply.text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item = {"id": f"msg_{number}", "role": "assistant", "content": content}
        yield {"type": "message", "status": "completed", **item}, "output_text", text
    for call_id, name, text in calls:
        item = {"id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": text}
        yield {"type": "function_call", **item}, "function_call_arguments", text


def _responses(request, reply, calls, number):
    head = {"id": f"resp_{number}", "object": "response", "model": request.body.get("model")}
    content = [{"type": "response.created", "response": {**head, "output": []}}]
    output = []
    for item, kind, text in _items(reply, calls, number):
        where = {"output_index": len(output), "item_id": item["id"], "content_index": 0}
        empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
        content.append({"type": "response.output_item.added", **where, "item": item | empty})
        for part in item.get("content", ()):
            part = part | {"text": ""}
            content.append({"type": "response.content_part.added", **where, "part": part})
        for piece in _pieces(text, reply.piece):
            content.append({"type": f"response.{kind}.delta", **where, "delta": piece})
        content.append({"type": "response.output_item.done", **where, "item": item})
        output.append(item)
    cut = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish)
    whole = {**head, "status": "incomplete" if cut else "completed", "output": output}
    whole |= {"incomplete_details": cut and {"reason": cut}, "usage": _usage(request, reply, calls)}
    return content, [{"type": f"response.{whole['status']}", "response": whole}], whole


def _messages(request, reply, calls, number):
    counts = _counts(request, reply, calls)
    return claude.render(request, reply, calls, counts, lambda text: _pieces(text, reply.piece))


def _failure(request, problem):
    if request.api == "messages":
        return {"type": "error", "error": problem}
    if request.api == "chat":
        return {"error": problem}
    return {"type": "response.failed", "response": {"status": "failed", "error": problem}}


def _frame(event):
    if not isinstance(event, bytes):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        event = f"{name}data: {json.dumps(event)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


class Server:
    """`respond(request)` gives each reply once the queue is empty; it runs on many threads.

    `strict=False` accepts any order of messages. `record=False` keeps only the last request.
    `pages` maps a GET path to its JSON or Reply; `gets` lists the paths asked for.
    `tls` is an SSL context, for HTTPS.
    """

    def __init__(
        self, window=128_000, *, respond=None, model=MODEL, strict=True, record=True, tls=None
    ):
        self.window, self.model, self.strict = window, model, strict
        self.respond: Callable[[Request], Reply | str] = respond or (lambda _: DEFAULT_TEXT)
        self.requests = [] if record else deque(maxlen=1)
        self.violations: list[str] = []
        self.pages: dict[str, Any] = {}
        self.gets: list[str] = []
        self.count = 0  # Requests to any API, recorded or not.
        self.overflows = 0
        self.connections = 0
        self.stopped = threading.Event()
        self._queue = deque()
        self._previous = b""
        self._cache = claude.PromptCache()
        self._numbers = count(1)
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner, self._http.open = self, set()
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def queue(self, *replies):
        """Answer the next requests with these: strings, Replies, or functions of the request."""
        self._queue.extend(replies)

    def page(self, path):
        self.gets.append(path)
        listed = {"id": self.model, "object": "model", "context_length": self.window}
        found = ({"/v1/models": {"object": "list", "data": [listed]}} | self.pages).get(path)
        if found is None:
            return error(404, "Not found.")
        return found if isinstance(found, Reply) else Reply(body=found)

    def answer(self, path, headers, raw):
        """The request, if it could be read, and its reply."""
        if not (bare := path.partition("?")[0]).endswith(tuple(APIS)):
            return None, self.page(bare)
        try:
            request = Request(path, headers, raw)
            found = list(faults(request)) if self.strict else []
            size = request.tokens
        except (ValueError, LookupError, TypeError, AttributeError) as fault:
            request, found = None, [f"unreadable request: {fault!r}"]
        with self._lock:
            self.count += 1
            self.requests.extend([request] if request else [])
            self.violations += found
            if found:
                return request, error(400, "; ".join(found), type="invalid_request_error")
            if self.window and size > self.window:
                self.overflows += 1
                return request, self._overflow(request, size)
            if request.api == "messages":
                self._cache.use(request)
            else:
                request.cached = _shared(self._previous, request.prompt) // 4
            self._previous = request.prompt
            reply = self._queue.popleft() if self._queue else self.respond
        reply = reply(request) if callable(reply) else reply
        return request, Reply(reply) if isinstance(reply, str) else reply

    def _overflow(self, request, size):
        if request.api == "messages":
            text = f"prompt is too long: {size} tokens > {self.window} maximum"
            return error(400, text, type="invalid_request_error")
        text = f"Input tokens exceed the configured limit of {self.window} tokens."
        text += f" Your messages resulted in {size} tokens."
        return error(400, text, type="invalid_request_error", code="context_length_exceeded")

    def render(self, request, reply):
        """The events of the stream, and the reply as one object."""
        number = next(self._numbers)
        calls = [
            (f"call_{number}_{at}", name, given if isinstance(given, str) else json.dumps(given))
            for at, (name, given) in enumerate(reply.calls)
        ]
        build = {"chat": _chat, "responses": _responses, "messages": _messages}[request.api]
        content, ending, whole = build(request, reply, calls, number)
        if reply.stream_error:
            ending = [_failure(request, reply.stream_error)]
        elif reply.drop or reply.finish is None:
            ending = []
        return content + ending if reply.chunks is None else reply.chunks, whole


class _Http(ThreadingHTTPServer):
    def server_bind(self):
        self.socket.bind(self.server_address)  # The inherited one waits for a DNS look-up.
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):  # A client may hang up at any time.
            self.owner.violations.append(f"the server failed: {sys.exception()!r}")
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle(self):
        self.server.owner.connections += 1
        self.server.open.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.open.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_POST(self):
        owner = self.server.owner
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError  # The client ended while it was sending.
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply = owner.answer(self.path, headers, raw)
        if reply.delay:
            owner.stopped.wait(reply.delay)
        if reply.body is not None or reply.status != 200:
            return self._send(reply)
        events, whole = owner.render(request, reply)
        if not request.body.get("stream"):
            return self._send(replace(reply, body=whole))
        return self._stream(reply, events)

    do_GET = do_POST

    def _begin(self, reply, headers):
        self.send_response_only(reply.status)
        for name, value in {**headers, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, reply):
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self._begin(reply, {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, reply, events):
        self._begin(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events:
            self.wfile.write(_frame(event))
            if reply.gap:
                self.wfile.flush()
                self.server.owner.stopped.wait(reply.gap)
        if reply.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
