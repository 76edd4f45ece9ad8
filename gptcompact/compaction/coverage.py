"""Which messages a request for notes covers, and which have come since."""

from gptcompact.log.conversation import Conversation
from gptcompact.messages import Message, position


class Coverage:
    """The messages that a model is asked to take notes on, and those that came after them."""

    def __init__(self, conversation: Conversation, left_out: int) -> None:
        """The newest `left_out` messages count as having come since."""
        end = len(conversation.messages) - left_out
        self.covered = tuple(conversation.messages[:end])
        self.since: list[Message] = list(conversation.messages[end:])
        self._conversation = conversation
        self._next = position(conversation.next_id)

    def catch_up(self, conversation: Conversation) -> bool:
        """Take note of the messages added since. False if the history has changed instead."""
        if conversation is not self._conversation or conversation.log.number != self._next[0]:
            return False
        self.since += (m for m in conversation.messages[1:] if position(m.id) >= self._next)
        self._next = position(conversation.next_id)
        return True

    def skip_fork(self) -> None:
        """Go on after a compaction by code, which changed the context but not the history."""
        self._next = position(self._conversation.next_id)
