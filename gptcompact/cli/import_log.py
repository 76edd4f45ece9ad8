"""The first log of an imported conversation."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from gptcompact.errors import Failure
from gptcompact.log.conversation import now, publish
from gptcompact.log.folder import Folder
from gptcompact.log.reader import read_header
from gptcompact.log.records import Header, State
from gptcompact.log.store import Store
from gptcompact.messages import Message, Todo, steps
from gptcompact.session.prompt import instructions_in
from gptcompact.tools.progress import parse_todos
from gptcompact.tools.registry import ToolError, arguments_of


def write_imported(messages: Sequence[Message], cwd: str, digest: str, folder: Folder) -> None:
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
    header = Header("import", now(), state, digest=digest)
    publish(folder, 1, header, [Message("system", system), *rest])


def digest_of(title: str, messages: Sequence[Message]) -> str:
    digest = sha256(ascii(title).encode())
    for message in messages:
        calls = [(call.name, call.arguments) for call in message.calls]
        digest.update(ascii((message.role, message.content, calls, message.images)).encode())
    return digest.hexdigest()


def imported_names(store: Store) -> dict[str, str]:
    """By digest. A fork has its origin's first log, so the name that is shortest stands."""
    names: dict[str, str] = {}
    for name, folder in sorted(store.folders().items(), key=lambda item: len(item[0])):
        with suppress(Failure, OSError):  # A damaged conversation is worth importing again.
            names.setdefault(read_header(folder, 1).digest, name)
    return names


def _last_todos(messages: Sequence[Message]) -> tuple[Todo, ...]:
    for reply, *_ in reversed(steps(messages)):
        for call in reversed(reply.calls):
            if call.name == "todo":
                with suppress(ToolError):
                    return parse_todos(arguments_of(call).get("items"))
    return ()
