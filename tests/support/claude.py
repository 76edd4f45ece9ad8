"""The Messages API for the test server, with Anthropic's rules for caching and for signatures."""

import json
import time
from dataclasses import dataclass
from hashlib import sha256

MOST_MARKERS = 4
LOOKBACK = 20  # Blocks, from each marker.
LEAST_CACHED = 512
LIFETIMES = {"5m": 300, "1h": 3600}
LARGEST_CAP = 128_000
VOID = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
FIELDS = {
    *("model", "messages", "max_tokens", "system", "tools", "stream", "thinking", "output_config"),
    *("cache_control", "metadata", "temperature", "top_p", "top_k", "stop_sequences"),
}
STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal", "stop": "end_turn"}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def chat_messages(body):
    """The request's messages in the form of Chat Completions."""
    messages = [_flat("system", blocks_of(body["system"]))] if body.get("system") else []
    for message in body["messages"]:
        blocks = blocks_of(message["content"])
        results = [block for block in blocks if block["type"] == "tool_result"]
        for result in results:
            flat = _flat("tool", blocks_of(result["content"]))
            messages.append(flat | {"tool_call_id": result["tool_use_id"]})
        if len(results) < len(blocks) or not blocks:
            messages.append(_flat(message["role"], blocks))
    return messages


def _flat(role, blocks):
    def of(kind):
        return [block for block in blocks if block["type"] == kind]

    def url(source):
        return source.get("url") or f"data:{source['media_type']};base64,{source['data']}"

    def made(block):
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        return {"id": block["id"], "type": "function", "function": function}

    between = "" if role == "assistant" else "\n\n"
    more = {
        "images": [url(block["source"]) for block in of("image")],
        "tool_calls": [made(block) for block in of("tool_use")],
        "reasoning_content": "".join(block["thinking"] for block in of("thinking")),
    }
    content = between.join(block["text"] for block in of("text"))
    return {"role": role, "content": content} | {key: v for key, v in more.items() if v}


@dataclass
class Prefix:
    """A request up to the end of one of its blocks."""

    block: dict
    digest: str
    size: int
    before_message: str  # The digest where the block's message begins; empty outside messages.


def prefixes(body):
    sections = [("tools", body.get("tools")), ("system", body.get("system"))]
    sections += [(message["role"], message["content"]) for message in body["messages"]]
    found, digest, size = [], body["model"], 0
    for role, content in sections:
        before = digest if role in ("user", "assistant") else ""
        for block in blocks_of(content):
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            text = json.dumps(bare, sort_keys=True)
            digest, size = _digest(digest, role, text), size + _size(block)
            found.append(Prefix(block, digest, size, before))
    return found


def _size(block):
    """The bytes that the model would read. Claude keeps its earlier thoughts."""
    if "name" in block:  # A tool, or a call of one.
        return len(block["name"] + json.dumps(block.get("input", block)))
    text = block.get("text", block.get("thinking", ""))
    return len(text.encode()) + sum(map(_size, blocks_of(block.get("content"))))


def _digest(*parts):
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def faults(request):
    body, headers = request.body, request.headers
    if headers and not {"x-api-key", "anthropic-version"} <= headers.keys():
        yield "x-api-key and anthropic-version are required"
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - FIELDS)
    budget = body.get("thinking", {}).get("budget_tokens", 0)
    if not budget < body["max_tokens"] <= LARGEST_CAP:
        yield f"max_tokens must be above the budget for thinking, and at most {LARGEST_CAP}"
    roles = [message["role"] for message in body["messages"]]
    if roles != [("user", "assistant")[at % 2] for at in range(len(roles))]:
        yield "the roles must alternate, and a step's results must be in one message"
    if any(blocks_of(m["content"])[-1]["type"] == "thinking" for m in body["messages"]):
        yield "a message cannot end with thinking"
    if len(_markers(request)) > MOST_MARKERS:
        yield f"at most {MOST_MARKERS} blocks may have cache_control"
    yield from _block_faults(request.prefixes)


def _block_faults(found):
    for prefix in found:
        block = prefix.block
        if block.get("type") == "text" and not block["text"].strip():
            yield "text blocks must hold more than blank space"
        if block.get("type") == "thinking":
            if "cache_control" in block:
                yield "thinking cannot take cache_control"
            if block["signature"] != _digest(prefix.before_message, block["thinking"]):
                yield VOID


def _markers(request):
    """The places of the marked blocks, each with its marker."""
    blocks = enumerate(prefix.block for prefix in request.prefixes)
    marked = [(at, block["cache_control"]) for at, block in blocks if "cache_control" in block]
    last = request.body.get("cache_control")
    return [*marked, *([(len(request.prefixes) - 1, last)] if last else [])]


class PromptCache:
    """Holds only what ends at a marker, and is searched only a little way back from one."""

    def __init__(self):
        self._expiry = {}

    def use(self, request):
        """Sets `cached`, `written` and `written_for` on the request."""
        found, now = request.prefixes, time.monotonic()
        # A change in these voids the cached messages, but not the tools and the system prompt.
        settings = json.dumps([request.body.get(key) for key in ("thinking", "output_config")])

        def key(at):
            return found[at].digest + (settings if found[at].before_message else "")

        def tokens(at):
            return found[at].size // 4

        markers = [(at, marker) for at, marker in _markers(request) if tokens(at) >= LEAST_CACHED]
        near = (back for at, _ in markers for back in range(max(at - LOOKBACK + 1, 0), at + 1))
        hits = [at for at in near if self._expiry.get(key(at), 0) > now]
        request.cached = max(map(tokens, hits), default=0)
        request.written = max((tokens(at) for at, _ in markers), default=0) - request.cached
        for at, marker in markers:
            request.written_for = marker.get("ttl", "5m")
            self._expiry[key(at)] = now + LIFETIMES[request.written_for]


def render(request, reply, calls, counts, pieces):
    """The events with the content, those that end the stream, and the reply as one object."""
    streamed = list(_blocks(request, reply, calls))
    auto = "tool_use" if calls else "end_turn"
    reason = auto if reply.finish == "auto" else STOP_REASONS.get(reply.finish, reply.finish)
    usage = _usage(request, *counts) if isinstance(counts, tuple) else counts
    head = {"type": "message", "role": "assistant", "model": request.body["model"]}
    first = usage and usage | {"output_tokens": 1}
    content = [{"type": "message_start", "message": head | {"content": [], "usage": first}}]
    for index, (block, kind, key, text) in enumerate(streamed):
        empty = {
            k: type(block[k])() for k in ("text", "thinking", "signature", "input") if k in block
        }
        deltas = [{"type": f"{kind}_delta", key: piece} for piece in pieces(text)]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        content += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    last = usage and {"input_tokens": None, "output_tokens": usage.get("output_tokens")}
    last = last and last | {"output_tokens_details": usage.get("output_tokens_details")}
    ending = [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": last}]
    whole = head | {
        "content": [each[0] for each in streamed],
        "stop_reason": reason,
        "usage": usage,
    }
    return content, [*ending, {"type": "message_stop"}], whole


def _blocks(request, reply, calls):
    """Each block, with the kind of its deltas, their key and the text that they carry."""
    if text := reply.reasoning:
        last = request.prefixes[-1]
        resumed = request.body["messages"][-1]["role"] == "assistant"
        signature = _digest(last.before_message if resumed else last.digest, text)
        block = {"type": "thinking", "thinking": text, "signature": signature}
        yield block, "thinking", "thinking", text
    if text := reply.text:
        yield {"type": "text", "text": text}, "text", "text", text
    for call_id, name, text in calls:
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        yield block, "input_json", "partial_json", text


def _usage(request, read, wrote, thought):
    cached = min(request.cached, read)
    written = min(request.written, read - cached)
    return {
        "input_tokens": read - cached - written,
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": written,
        "cache_creation": {f"ephemeral_{request.written_for}_input_tokens": written},
        "output_tokens": wrote,
        "output_tokens_details": {"thinking_tokens": thought},
    }
