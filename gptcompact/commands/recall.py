"""`/recall`: search the whole history, or read a message."""

import re

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.events import Output
from gptcompact.session import Session
from gptcompact.tools.recall import is_id, original, search_history, show_hits, show_page

_MOST_SHOWN_CHARS = 8_000


def _recall(session: Session, rest: str) -> Output:
    if not rest:
        raise UsageFailure("Usage: /recall QUERY, or /recall ID [LINE]")
    reference, _, line = rest.partition(" ")
    if is_id(reference) and re.fullmatch(r"\d{0,9}", line):
        text = original(session, reference)
        if not (line or session.interactive):
            return Output(text)
        more = f"/recall {reference} {{}}"
        return Output(show_page(text, int(line or 1), _MOST_SHOWN_CHARS, more))
    hits = search_history(session, rest)
    data = {"hits": [{"id": hit.id, "text": hit.text} for hit in hits]}
    return Output(show_hits(hits, _MOST_SHOWN_CHARS) or "Nothing matches.", data)


RECALL_COMMAND = Command("/recall", "QUERY|ID [LINE]", "Search or read the whole history", _recall)
