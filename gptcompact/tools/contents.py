"""What `recall` shows for the id of a record: its chapters, and the way from them to messages."""

from collections.abc import Iterator

from gptcompact.entries import Chapter, Record
from gptcompact.log import reader
from gptcompact.log.folder import Folder
from gptcompact.log.records import State
from gptcompact.messages import position
from gptcompact.search import message_text
from gptcompact.search.chapters import chapters_text, new_chapters
from gptcompact.text import one_line

_OPENING_CHARS = 100


def contents(record: Record, folder: Folder, state: State) -> str:
    """Empty if the record brought nothing new."""
    lines = [chapters_text(record)]
    if hidden := [rule for rule in record.rules if rule.shown == 0]:
        lines += ["", "Rules that did not fit in the record:"]
        lines += (f"[{rule.id}] {rule.text}" for rule in hidden)
    for chapter in new_chapters(record):
        span = f"The chapter of {chapter.first} to {chapter.last}"
        if chapter.parts:
            lines += ["", f"{span} was merged from those in {', '.join(chapter.parts)}."]
        else:
            lines += ["", f"{span} covers:", *_messages(chapter, folder, state)]
    return "\n".join(lines).strip()


def _messages(chapter: Chapter, folder: Folder, state: State) -> Iterator[str]:
    first, last = position(chapter.first), position(chapter.last)
    for message in reader.history(folder, state, first[0]):
        if position(message.id) > last:
            return
        if position(message.id) >= first:
            opening = one_line(message_text(message), _OPENING_CHARS)
            yield f"[{message.id}] {message.role}: {opening}"
