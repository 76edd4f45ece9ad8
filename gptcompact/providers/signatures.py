"""Claude signs its thoughts together with the tools and all the messages before them.

So a signed reply is stored with a digest of the request that it answered, and its thoughts go back
only while what precedes them is still the same.
"""

from dataclasses import replace

from gptcompact.messages import Json, Message, Reasoning
from gptcompact.providers.loose import dig, objects, string

_DIGEST = "bound_to"


def bound(reply: Message, digest: str) -> Message:
    if not (reply.reasoning and is_signed(reply.reasoning)):
        return reply
    data = reply.reasoning.data | {_DIGEST: digest}
    return replace(reply, reasoning=replace(reply.reasoning, data=data))


def is_void(reasoning: Reasoning, digest: str) -> bool:
    """`digest` is that of all that now precedes it."""
    return is_signed(reasoning) and (reasoning.stale or dig(reasoning.data, _DIGEST) != digest)


def is_signed(reasoning: Reasoning) -> bool:
    keys = ("blocks", "reasoning_details", "items")
    blocks = [block for key in keys for block in objects(dig(reasoning.data, key))]
    return bool(blocks) and ("claude" in reasoning.model or any(map(_has_signature, blocks)))


def _has_signature(block: Json) -> bool:
    """Gemini's signatures stay valid, and it refuses calls without them."""
    form = string(block.get("format"))
    if form.startswith("anthropic") or block.get("type") == "redacted_thinking":
        return True
    return bool(block.get("signature") and "gemini" not in form)
