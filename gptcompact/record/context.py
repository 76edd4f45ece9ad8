"""Sort a context into its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from gptcompact.entries import Chapter, Record, Said
from gptcompact.messages import Message, ends_turn, steps
from gptcompact.record.read_back import read_back
from gptcompact.transcripts.relayed import is_relayed


@dataclass(frozen=True, slots=True)
class SortedContext:
    """The messages of a context, sorted by the part that they play in a compaction."""

    system: list[Message]
    earlier: Record  # Of the last compaction.
    instructions: list[Message]  # System messages that stood further down.
    steps: list[list[Message]]
    pending: list[Message]  # The user's messages that nobody has answered yet.

    @property
    def messages(self) -> list[Message]:
        """Those after the record."""
        return [*(message for step in self.steps for message in step), *self.pending]

    @property
    def answered(self) -> bool:
        """Whether the last step is the assistant's final answer."""
        last = self.steps[-1][0] if self.steps else None
        return last is not None and last.role == "assistant" and not last.calls

    @property
    def unfinished(self) -> bool:
        """Whether work on the last prompt is still under way. A note sends the model back to it."""
        if any(message.kind == "note" for message in self.pending):
            return True
        return not ends_turn(self.steps[-1]) if self.steps else self.earlier.unfinished

    def with_pending(self, most: int) -> "SortedContext":
        """Treat all but the newest pending messages as past."""
        past = [[message] for message in self.pending[:-most]]
        return replace(self, steps=self.steps + past, pending=self.pending[-most:])


def sort_context(messages: Sequence[Message]) -> SortedContext:
    system = list(takewhile(lambda message: message.role == "system", messages))
    earlier, rest = _take_record(list(messages[len(system) :]))
    instructions = [message for message in rest if message.role == "system"]
    body = [m for m in rest if m.role != "system" and m.kind not in ("hint", "pin", "record")]
    start = len(body)
    while start and body[start - 1].role == "user" and not is_relayed(body[start - 1]):
        start -= 1
    return SortedContext(system, earlier, instructions, steps(body[:start]), body[start:])


def record_of(message: Message) -> Record:
    """The data of a message of the kind "record"."""
    if message.record:
        return message.record
    record, _ = read_back(message.content) or (Record(chapters=(Chapter(message.content),)), "")
    chapters = tuple(replace(chapter, id=message.id) for chapter in record.chapters)
    return replace(record, id=message.id, chapters=chapters)


def _take_record(messages: list[Message]) -> tuple[Record, list[Message]]:
    if ours := next((message for message in messages if message.kind == "record"), None):
        return record_of(ours), messages
    # Elsewhere than at the start, what looks like a record is something that the user pasted.
    returned = messages and messages[0].is_prompt and read_back(messages[0].content, foreign=True)
    if not returned:
        return Record(), messages
    record, joined = returned  # Some programs join adjacent user messages.
    after = [replace(messages[0], content=joined, tokens=0)] if joined else []
    # Another program keeps no list of pins, so this record is their only home.
    pins = tuple(Said("system", pin) for pin in record.pins)
    return replace(record, dialogue=pins + record.dialogue), [*after, *messages[1:]]
