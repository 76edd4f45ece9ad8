"""Claude Code's session files: a tree of rows, of which one branch is the conversation."""

from collections.abc import Iterator
from itertools import accumulate

from gptcompact.messages import Message
from gptcompact.transcripts.content import Content, absent, attached, read_content
from gptcompact.transcripts.injected import user_messages
from gptcompact.transcripts.repair import merged_runs
from gptcompact.transcripts.rows import Row
from gptcompact.transcripts.tree import path_to

_SPEAKERS = ("user", "assistant")
_NOT_WORDS = ("[Request interrupted by user", "<bash-input>", "<command-name>", "<command-message>")


def recognises(rows: list[Row]) -> bool:
    return any(row.get("type") in _SPEAKERS and "message" in row.data for row in rows)


def title(rows: list[Row]) -> str:
    keys = ("customTitle", "aiTitle", "summary")
    titles = (row.get(key) for key in keys for row in reversed(rows))
    return next((text for text in titles if text and isinstance(text, str)), "")


def read(rows: list[Row]) -> list[Message]:
    messages: list[Message] = []
    for row in _live_rows(_main_thread(rows)):
        if not row.get("isCompactSummary"):
            messages += _read(row)
        elif not messages:  # What it sums up is in another file, so nothing else tells of it.
            messages.append(read_content(row.child("message")).message("user", kind="material"))
    return merged_runs(messages, "assistant")


def _main_thread(rows: list[Row]) -> list[Row]:
    """Each row once, and no sub-agent's unless the file is a sub-agent's own."""
    main = [row for row in rows if not row.get("isSidechain")]
    unique: dict[str, Row] = {}
    for row in main if recognises(main) else rows:
        if row.get("uuid") or row.get("type") in _SPEAKERS:
            unique.setdefault(row.text("uuid") or row.where, row)
    return list(unique.values())


def _live_rows(rows: list[Row]) -> list[Row]:
    branch = _branch(rows)
    # A row may be written after its child, so the branch keeps its own order.
    placed = list(zip(accumulate(branch, max), branch, strict=True))
    placed += [(at, at) for at in _beside(rows, set(branch))]
    return [rows[at] for _, at in sorted(placed, key=lambda pair: pair[0])]


def _branch(rows: list[Row]) -> list[int]:
    places = {row.text("uuid"): at for at, row in enumerate(rows)}
    leaf = max((at for at, row in enumerate(rows) if row.get("type") in _SPEAKERS), default=-1)
    return path_to(rows, leaf, lambda at: _parent(rows[at], at, places))


def _parent(row: Row, at: int, places: dict[str, int]) -> int:
    """Where a link leads nowhere, the row before it is the best guess."""
    if parent := row.text("parentUuid"):
        return places.get(parent, at - 1)
    if row.get("subtype") == "compact_boundary" or row.get("logicalParentUuid"):
        return min(places.get(row.text("logicalParentUuid"), at), at - 1)
    return -1 if "parentUuid" in row.data and not row.get("isCompactSummary") else at - 1


def _beside(rows: list[Row], branch: set[int]) -> Iterator[int]:
    """Parallel calls and their results hang beside the branch, yet belong to its replies."""
    replies = {_reply_id(rows[at]) for at in branch} - {""}
    answered = {result.call_id for at in branch for result in _content(rows[at]).results}
    taken = {rows[at].text("uuid") for at in branch}
    waiting: set[str] = set()
    for at, row in enumerate(rows):
        content = _content(row)
        answers = {result.call_id for result in content.results}
        goes_on = _reply_id(row) in replies and row.text("parentUuid") in taken
        if at in branch or goes_on or answers & waiting:
            taken.add(row.text("uuid"))
            waiting |= {call.id for call in content.calls} - answered
            waiting -= answers
            if at not in branch:
                yield at


def _reply_id(row: Row) -> str:
    return row.child("message").text("id") if row.get("type") == "assistant" else ""


def _content(row: Row) -> Content:
    if row.get("type") in _SPEAKERS:
        return read_content(row.child("message"))
    if row.get("type") == "attachment" and row.child("attachment").get("type") == "queued_command":
        return read_content(row.child("attachment"), "prompt")  # Typed while the model worked.
    return Content()


def _read(row: Row) -> list[Message]:
    content = _content(row)
    if row.get("isMeta"):
        return []
    if row.get("type") == "attachment" and (files := _attached(row.child("attachment"))):
        return files
    if row.get("type") != "assistant":
        return [*content.results, *map(_as_typed, user_messages(content))]
    said = any(text.strip() for text in content.texts) or content.calls or content.images
    real = row.child("message").get("model") != "<synthetic>"
    return [content.message("assistant"), *content.results] if said and real else []


def _attached(attachment: Row) -> list[Message]:
    """What the user attached with `@`, or selected in an editor."""
    kind, name = attachment.get("type"), attachment.get("filename") or attachment.get("path")
    if kind in ("directory", "selected_lines_in_ide"):
        return [attached(f"{name}", attachment.text("content"))]
    if kind != "file":
        return []
    content = attachment.child("content")
    file = content.child("file")
    if content.get("type") == "image":
        return [attached(f"{name}", "", f"data:{file.text('type')};base64,{file.text('base64')}")]
    is_text = content.get("type") == "text"
    return [attached(f"{name}", file.text("content") if is_text else absent(content.text("type")))]


def _as_typed(message: Message) -> Message:
    """Of a slash command's markup, only the arguments are the user's words."""
    if not message.content.startswith(_NOT_WORDS):
        return message
    if arguments := _between(message.content, "command-args"):
        typed = f"{_between(message.content, 'command-name')} {arguments}".strip()
        return Message("user", typed, images=message.images)
    return Message("user", message.content, kind="material", images=message.images)


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
