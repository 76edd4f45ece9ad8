"""Totals of a request's messages, kept up as it grows so that no step reads them all again."""

from collections.abc import Sequence
from dataclasses import dataclass

from gptcompact.messages import Message
from gptcompact.tokens import upper_bound

_UNSPACED_WORD_BYTES = 6  # Beyond one for each character.
_SHORTEST_WORD_BYTES = 5
_MARGIN_PERCENT = 90


@dataclass(frozen=True)
class RequestTotals:
    """The measures of a request's messages."""

    characters: int = 0
    size: int = 0  # In bytes.
    words: int = 0
    call_ids: frozenset[str] = frozenset()
    has_images: bool = False

    def plus(self, messages: Sequence[Message]) -> "RequestTotals":
        calls = [call for message in messages for call in message.calls]
        text = " ".join([*(m.content for m in messages), *(call.arguments for call in calls)])
        return RequestTotals(
            self.characters + len(text),
            self.size + upper_bound(text),
            self.words + len(text.split()),
            self.call_ids.union(call.id for call in calls),
            self.has_images or any(message.images for message in messages),
        )

    @property
    def fewest_tokens(self) -> int:
        """No real tokenizer goes below this, nor does a proxy that counts words or bytes."""
        words = max(
            self.words, (self.size - self.characters) // _UNSPACED_WORD_BYTES
        )  # Some scripts have no spaces.
        return min(words, self.size // _SHORTEST_WORD_BYTES) * _MARGIN_PERCENT // 100
