"""A conversation out to a file, and a transcript in."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.log import reader
from gptcompact.log.conversation import now, publish
from gptcompact.log.folder import Folder
from gptcompact.log.records import Header, State
from gptcompact.messages import Message, Todo, steps
from gptcompact.session import Session
from gptcompact.session.prompt import instructions_in
from gptcompact.text import printable_json
from gptcompact.tools.progress import parse_todos
from gptcompact.tools.registry import ToolError, arguments_of


def exported(name: str, folder: Folder, form: str, *, context: bool = False) -> str:
    from gptcompact.transcripts import to_markdown, to_openai

    log = reader.read_newest(folder)
    messages = log.messages
    if not context:
        whole = (reader.whole(folder, message) for message in reader.history(folder, log.state))
        messages = [*(m for m in log.messages[:1] if m.content), *whole]
    # An import pins whatever is marked so, and must not bring back what was unpinned.
    messages = [
        replace(m, kind="said") if m.kind == "pin" and m.content not in log.state.pins else m
        for m in messages
    ]
    if form == "json":
        return printable_json(json.dumps(to_openai(messages), ensure_ascii=False, indent=1))
    return to_markdown(messages, name)


def export(session: Session, rest: str) -> Notice:
    name = session.conversation.name or "conversation"
    written = f"{name}.{rest or 'md'}" if rest in ("", "md", "json") else rest.strip("\"'")
    path = session.path(written)
    text = exported(
        name, session.conversation.folder, "json" if path.suffix.lower() == ".json" else "md"
    )
    try:
        with path.open("xb") as file:
            file.write(text.encode() + b"\n")
    except FileExistsError:
        raise Failure(f"{path} exists already. Name another file: /export PATH") from None
    return Notice(f"Exported to {path}.")


def write_imported(messages: Sequence[Message], cwd: str, folder: Folder) -> None:
    """Only a log's first message may be a system message, so later ones become notes."""
    from gptcompact.transcripts.relayed import marked

    messages = marked(messages)
    leading = next((at for at, m in enumerate(messages) if m.role != "system"), len(messages))
    system = "\n\n".join(message.content for message in messages[:leading])
    rest = [
        Message("user", m.content, kind="note") if m.role == "system" else m
        for m in messages[leading:]
    ]
    state = State(
        cwd=cwd,
        instructions=instructions_in(system),
        pins=tuple(dict.fromkeys(m.content for m in messages if m.kind == "pin")),
        todos=_last_todos(messages),
    )
    publish(folder, 1, Header("import", now(), state), [Message("system", system), *rest])


def _last_todos(messages: Sequence[Message]) -> tuple[Todo, ...]:
    for reply, *_ in reversed(steps(messages)):
        for call in reversed(reply.calls):
            if call.name == "todo":
                with suppress(ToolError):
                    return parse_todos(arguments_of(call).get("items"))
    return ()
