"""Thin out a history of many windows, such as an import, so that the work on it stays bounded."""

from collections.abc import Sequence
from dataclasses import replace

from gptcompact.messages import Message
from gptcompact.shortening.clip import clip

Step = list[Message]
_NEWEST_SHARE = 0.3
_LEAST_CHARS = 1_500  # No message is cut to less.
_MESSAGE_CHARS = 60  # What handling a message costs, beside its text.


def thinned_steps(steps: Sequence[Step], chars: int, whole: int = 0) -> list[Step]:
    """About `chars` characters of them. The newest stay as they are, at least `whole` of them.

    The older are cut visibly, and taken while there is room: the prompts, shortest first, as rules
    are short; then the answers and then the rest, newest first.
    """
    sizes = list(map(_chars, steps))
    if sum(sizes) <= chars:
        return list(steps)
    old, left = len(steps), chars
    while old and (
        len(steps) - old < whole or left - sizes[old - 1] >= chars * (1 - _NEWEST_SHARE)
    ):
        old, left = old - 1, left - sizes[old - 1]

    def rank(at: int) -> tuple[int, int]:
        first = steps[at][0]
        if first.is_prompt:
            return 0, sizes[at]
        return 1 if first.role == "assistant" and not first.calls else 2, -at

    longest, kept = max(left // (2 * old + 1), _LEAST_CHARS), {}
    for at in sorted(range(old), key=rank):
        step = [_cut(message, longest) for message in steps[at]]
        if (left := left - _chars(step)) < 0:
            break
        kept[at] = step
    return [*(kept[at] for at in sorted(kept)), *steps[old:]]


def _chars(step: Step) -> int:
    return sum(
        _MESSAGE_CHARS + len(m.content) + sum(len(call.arguments) for call in m.calls) for m in step
    )


def _cut(message: Message, chars: int) -> Message:
    if len(message.content) <= chars:
        return message
    return replace(message, content=clip(message.content, chars, len), tokens=0)
