"""`/export`: write the history to a file."""

from gptcompact.commands.registry import Command
from gptcompact.errors import Failure
from gptcompact.events import Notice
from gptcompact.session import Session
from gptcompact.views.export import exported


def _export(session: Session, rest: str) -> Notice:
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


EXPORT = Command("/export", "[path]", "Write the history to a .md or .json file", _export)
