"""The `write` and `edit` tools."""

from collections.abc import Callable
from pathlib import Path

from gptcompact.diffs import changed_lines, diff
from gptcompact.events import Question
from gptcompact.files import as_utf8, overwrite_file
from gptcompact.messages import Facts
from gptcompact.secrets import holds_secrets
from gptcompact.session import Session
from gptcompact.session.seen import digest_of, may_quote, why_unknown
from gptcompact.text import plural
from gptcompact.tools.files import MOST_FILE_BYTES, approve_reading, require_file
from gptcompact.tools.registry import (
    BOOLEAN,
    STRING,
    Refused,
    Result,
    Tool,
    ToolError,
    ToolUse,
    spec,
)
from gptcompact.tools.rewriting import edited, rewritten
from gptcompact.undo import changing


def _write(use: ToolUse) -> Result:
    session, name = use.session, use.arguments["path"]
    path = session.path(name)
    before = _present_bytes(path)
    if before and (reason := why_unknown(session, path, before)):
        raise ToolError(f"Not written: {name} {reason}, or use `edit`.")
    content = use.arguments["content"]
    return _change(use, path, before, lambda text: rewritten(session, text, content), known=True)


def _edit(use: ToolUse) -> Result:
    """It needs no earlier `read`: a text that matches the present bytes is proof enough."""
    session, path = use.session, use.session.path(use.arguments["path"])
    if holds_secrets(path) or not (session.is_in_project(path) or may_quote(session, path)):
        approve_reading(use, path)  # A miss would show some of the file.
    require_file(path)
    before = _present_bytes(path) or b""
    old, new, every = use.arguments["old"], use.arguments["new"], use.arguments.get("all", False)
    known = not why_unknown(session, path, before)
    return _change(use, path, before, lambda text: edited(session, text, old, new, every), known)


def _present_bytes(path: Path) -> bytes | None:
    if not path.exists():
        return None
    require_file(path)
    if path.stat().st_size > MOST_FILE_BYTES:
        raise ToolError(f"{path} is too large for this tool. Use the shell.")
    return path.read_bytes()


def _change(
    use: ToolUse, path: Path, before: bytes | None, alter: Callable[[bytes], bytes], known: bool
) -> Result:
    session, target = use.session, path.resolve()
    old, restore_encoding = as_utf8(before or b"")
    new = alter(old)
    after = restore_encoding(new)
    name = session.short_name(target)
    if after == before:
        return Result(f"{name} already has this content.")
    shown, lines = diff(old, new), changed_lines(old, new)
    _approve(use, path, f"{'Create' if before is None else 'Change'} {name}?", shown)
    if path.resolve() != target or _present_bytes(path) != before:
        raise ToolError(f"{name} changed while the user was deciding. Read it again.")
    with changing(session, target, after):
        overwrite_file(target, after)
    span = f"line {lines[0]}" if lines[0] == lines[1] else "lines {}-{}".format(*lines)
    created = f"Created {name}: {plural(len(after), 'byte')}."
    facts = Facts("change", path=str(target), lines=lines, digest=digest_of(after), whole=known)
    return Result(
        created if before is None else f"Changed {name}: {span}.", diff=shown, facts=facts
    )


def _approve(use: ToolUse, path: Path, title: str, shown: str) -> None:
    if _is_ordinary(use.session, path):
        use.approve(Question(title, shown, "diff", "edit", keepable=True))
    elif use.session.settings.sandbox:
        raise Refused(f"Refused: the sandbox allows no change to {path}. Do not work around it.")
    else:
        use.approve(Question(title, shown, "diff"))


def _is_ordinary(session: Session, path: Path) -> bool:
    """Leave to edit covers nothing that would run commands, grant more or expose keys."""
    target = path.resolve()
    in_git = ".git" in map(str.lower, (*path.parts, *target.parts))
    frozen = session.sandbox and any(map(target.is_relative_to, session.sandbox.walls().frozen))
    return session.is_in_project(path) and not (in_git or frozen or holds_secrets(path))


WRITE = Tool(
    spec("write", "Create or replace a file.", {"path": STRING, "content": STRING}),
    _write,
)
EDIT = Tool(
    spec(
        "edit",
        "Replace `old`, which must occur once unless `all`.",
        {"path": STRING, "old": STRING, "new": STRING},
        {"all": BOOLEAN},
    ),
    _edit,
)
