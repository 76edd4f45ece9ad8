"""pi's session files: a header, then a tree of entries."""

from gptcompact.messages import Facts, Message
from gptcompact.transcripts.content import read_content, read_result
from gptcompact.transcripts.injected import user_messages
from gptcompact.transcripts.rows import Row
from gptcompact.transcripts.tree import last_branch

_CUT_SHORT = ("length", "error", "aborted")


def recognises(rows: list[Row]) -> bool:
    return any(row.get("type") == "session" and "cwd" in row.data for row in rows[:1])


def title(rows: list[Row]) -> str:
    names = (row.text("name") for row in reversed(rows) if row.get("type") == "session_info")
    return next(names, "")


def read(rows: list[Row]) -> list[Message]:
    """A compaction's summary is passed over, since all that it sums up is still on the branch."""
    return [message for row in last_branch(rows[1:], "id", "parentId") for message in _entry(row)]


def _entry(row: Row) -> list[Message]:
    match row.get("type"):
        case "message":
            return _message(row.child("message"))
        case "custom_message":
            return _material(row, "content")
        case "branch_summary":
            return _material(row, "summary")
    return []


def _message(row: Row) -> list[Message]:
    match row.get("role"):
        case "user":
            return user_messages(read_content(row))
        case "assistant":
            reply = read_content(row).message(
                "assistant", failed=row.get("stopReason") in _CUT_SHORT
            )
            return [reply] if reply.content.strip() or reply.calls else []
        case "toolResult":
            failed = bool(row.get("isError"))
            return [read_result(row, "content", row.text("toolCallId"), failed=failed)]
        case "bashExecution":  # The user kept the output of a `!!command` from the model.
            return [] if row.get("excludeFromContext") else [_command_output(row)]
    return _material(row, "summary" if "summary" in row.data else "content")


def _command_output(row: Row) -> Message:
    command, code = row.text("command"), row.get("exitCode")
    facts = Facts("run", command, code if type(code) is int else None)
    return Message("user", f"$ {command}\n{row.text('output')}", kind="material", facts=facts)


def _material(row: Row, key: str) -> list[Message]:
    message = read_content(row, key).message("user", kind="material")
    return [message] if message.content or message.images else []
