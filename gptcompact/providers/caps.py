"""The cap on a reply: the one that a request carries, and a lower one after a refusal."""

import re

from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.faults import Fault
from gptcompact.providers.presets import Dialect
from gptcompact.tokens import BYTES_PER_TOKEN

FIELD_NAMES = "max.?(completion|output)?.?tokens"
_LEAST_SHARE = 8  # A reply gets at least one part in this many of the window.
_LEAST_USEFUL = 256
_WHOLE_NUMBER = re.compile(r"(?<![\w.-])\d{3,7}(?![\w-])")


def usual_cap(endpoint: Endpoint, request_bytes: int, window: int | None) -> int | None:
    """None for a server of the user's own, which lets a reply fill its window."""
    needed = endpoint.controls.max_reply or endpoint.preset.hosted or endpoint.wire.needs_cap
    if endpoint.is_private and not needed:
        return None
    if not window:
        return endpoint.reply_cap
    # Many servers refuse a request whose cap would not fit beside it.
    room = max(window - request_bytes // BYTES_PER_TOKEN, window // _LEAST_SHARE)
    return min(endpoint.reply_cap, room)


def affordable_cap(fault: Fault, cap: int) -> int | None:
    """OpenRouter wants credit for the whole cap, and says how much there is."""
    affordable = fault.number("can only afford N") or 0
    return affordable if _LEAST_USEFUL <= affordable < cap else None


def fitting_cap(fault: Fault, endpoint: Endpoint, cap: int) -> int | None:
    """Where it is the cap that made a request too large, and compacting would not help."""
    if not (overflow := fault.overflow(endpoint, cap)):
        return None
    limit, size = overflow.limit, overflow.size
    if limit and size:
        room = limit - size
        return room if max(limit // _LEAST_SHARE // 2, _LEAST_USEFUL) <= room < cap else None
    blamed = fault.says(rf"\b{cap}\b|messages or completion")
    share = min(cap // 2, (limit or cap) // _LEAST_SHARE)
    return share if blamed and share >= _LEAST_USEFUL else None


def largest_cap(fault: Fault, cap: int) -> int | None:
    """The model's own maximum, if a refusal of the cap names it."""
    named = map(int, _WHOLE_NUMBER.findall(fault.text.replace(",000", "000")))
    lower = [number for number in named if _LEAST_USEFUL <= number < cap]
    return max(lower) if lower and fault.says(FIELD_NAMES) else None


def other_name(fault: Fault, dialect: Dialect) -> str:
    """Try the cap's other name once. After that, or if its value is the trouble, send none."""
    if dialect.renamed or not (fault.is_unsupported or fault.says("instead")):
        return ""
    return "max_completion_tokens" if dialect.max_tokens == "max_tokens" else "max_tokens"
