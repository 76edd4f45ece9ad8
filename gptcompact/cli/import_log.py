"""The first log of an imported conversation."""

from collections.abc import Sequence
from contextlib import suppress

from gptcompact.log.conversation import now, publish
from gptcompact.log.folder import Folder
from gptcompact.log.records import Header, State
from gptcompact.messages import Message, Todo, steps
from gptcompact.session.prompt import instructions_in
from gptcompact.tools.progress import parse_todos
from gptcompact.tools.registry import ToolError, arguments_of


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
