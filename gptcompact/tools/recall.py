"""The `recall` tool, which also serves `/recall`: search the history, or read an original."""

from collections.abc import Iterable
from dataclasses import replace

from gptcompact import search
from gptcompact.errors import Failure
from gptcompact.log import reader
from gptcompact.log.folder import Folder
from gptcompact.messages import MESSAGE_ID
from gptcompact.search import message_text, page
from gptcompact.session import Session
from gptcompact.session.meter import fitted
from gptcompact.tools.contents import contents
from gptcompact.tools.registry import INTEGER, STRING, Tool, ToolError, ToolUse, always, spec

_MOST_REMEMBERED = 50


def neighbours(session: Session) -> list[str]:
    """This directory's other conversations, newest first, if the user asked for memory."""
    if not session.settings.memory:
        return []
    here = (
        e for e in session.store.entries() if e.header and e.header.state.cwd == str(session.cwd)
    )
    return [e.name for e in here if e.name != session.conversation.name][:_MOST_REMEMBERED]


def search_history(session: Session, query: str, limit: int = 8) -> "list[search.Hit]":
    own = session.conversation
    sources: dict[str, Folder] = {name: session.store.folder(name) for name in neighbours(session)}
    hits = session.index.search(query, sources | {own.name: own.folder}, limit)
    return [
        h if h.conversation == own.name else replace(h, id=f"{h.conversation}:{h.id}") for h in hits
    ]


def show_hit(hit: "search.Hit") -> str:
    return f"[{hit.id}] {hit.role}, line {hit.line}:\n{hit.quoted}"


def show_hits(hits: "Iterable[search.Hit]", chars: int) -> str:
    """Best first, as many as fit."""
    shown: list[str] = []
    for hit in hits:
        entry = show_hit(hit)
        if shown and len(entry) > chars:
            break
        shown.append(entry[: max(chars, 0)])
        chars -= len(entry)
    return "\n".join(shown)


def is_id(text: str) -> bool:
    return bool(MESSAGE_ID.fullmatch(text.rpartition(":")[2]))


def original(session: Session, reference: str) -> str:
    """The whole text of `3.17`, or of `name:3.17` in a remembered conversation."""
    name, _, message_id = reference.strip(" []#").rpartition(":")
    folder, state = session.conversation.folder, session.conversation.state
    if name and name in neighbours(session):
        folder = session.store.folder(name)
        state = reader.read_newest(folder).state
    elif name and name != session.conversation.name:
        message_id = ""
    message = reader.find(folder, state, message_id)
    if message is None:
        raise Failure(f"No message has the id {reference}. Search for its words instead.")
    chapters = contents(message.record, folder, state) if message.record else ""
    return chapters or message_text(reader.whole(folder, message))


def _recall(use: ToolUse) -> str:
    session, arguments = use.session, use.arguments
    if arguments.get("id"):
        text, offset = original(session, arguments["id"]), max(arguments.get("offset", 1), 1)
        return fitted(session, use.room, lambda chars: show_page(text, offset, chars, "offset={}"))
    if not arguments.get("query", "").strip():
        raise ToolError("Give a query or an id.")
    hits = search_history(session, arguments["query"])
    return fitted(session, use.room, lambda chars: show_hits(hits, chars)) or "Nothing matches."


def show_page(text: str, offset: int, chars: int, how_to_go_on: str) -> str:
    found = page(text, offset, chars)
    if offset > max(found.total_lines, 1):
        raise Failure(f"The message has only {found.total_lines} lines.")
    more = f"\n[{found.total_lines} lines in all. More: {how_to_go_on.format(found.next_offset)}]"
    return found.text + (more if found.next_offset else "")


RECALL = Tool(
    spec(
        "recall",
        "Search the whole conversation, or read a message by id from line `offset`.",
        {},
        {"query": STRING, "id": STRING, "offset": INTEGER},
    ),
    _recall,
    always,
    reads_only=True,
)
