"""The `read`, `write` and `edit` tools."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from gptcompact.events import Question
from gptcompact.files import replace_file
from gptcompact.messages import Facts
from gptcompact.secrets import holds_secrets
from gptcompact.session.meter import fitted
from gptcompact.session.seen import digest_of
from gptcompact.text import decode, is_binary, plural
from gptcompact.tools.process import MOST_OUTPUT_BYTES
from gptcompact.tools.registry import INTEGER, STRING, Result, Tool, ToolError, ToolUse, spec

_MOST_DIFFED_LINES = 2_000  # difflib is quadratic; past this, all changed lines are shown.
_CONTEXT_LINES = 3


def _path(use: ToolUse) -> Path:
    return use.session.path(use.arguments["path"])


def _is_outside(use: ToolUse, path: Path) -> bool:
    return not path.resolve().is_relative_to(use.session.cwd.resolve())


def _approve_reading(use: ToolUse, path: Path) -> None:
    target = str(path.resolve())
    if holds_secrets(path):
        use.approve(Question("Read this file, which seems to hold secrets?", target))
    elif _is_outside(use, path):
        title = "Read outside the working directory?"
        use.approve(Question(title, target, scope="read", keepable=True))


def _read(use: ToolUse) -> Result | str:
    path = _path(use)
    _approve_reading(use, path)
    if path.is_dir():
        return listing(path)
    _require_file(path)
    first = max(use.arguments.get("offset", 1), 1)
    page = partial(_page, path, first, max(use.arguments.get("limit", 0), 0))
    if not (text := fitted(use.session, use.room, page)):
        return f"The file has no line {first}."
    last = first + sum(row[0] != "[" for row in text.split("\n")) - 1
    facts = Facts("read", path=str(path.resolve()), lines=(first, last), digest=digest_of(path))
    return Result(text, facts=facts)


def listing(folder: Path) -> str:
    return "\n".join(sorted(item.name + "/" * item.is_dir() for item in folder.iterdir()))


def _page(path: Path, first: int, limit: int, chars: int) -> str:
    rows: list[str] = []
    for number, line in islice(enumerate(_lines(path), 1), first - 1, None):
        row = f"{number}\t{line}"
        chars -= len(row) + 1
        if rows and (chars < 0 or len(rows) == limit):
            rows.append(f"[The file goes on: read with offset={number}]")
            break
        rows.append(row)
    return "\n".join(rows)


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        if is_binary(file.peek()):
            raise ToolError(f"{path} is a binary file.")
        for line in iter(partial(file.readline, MOST_OUTPUT_BYTES), b""):
            yield decode(line).rstrip("\r\n")


def _write(use: ToolUse) -> Result:
    path = _path(use)
    before = _bytes(path) if path.exists() else None
    return _change(use, path, before, use.arguments["content"].encode("utf-8", "replace"))


def _edit(use: ToolUse) -> Result:
    path = _path(use)
    _approve_reading(use, path)  # Whether a text matches would tell the file's content.
    before = _bytes(path)
    old, new = (use.arguments[name].encode("utf-8", "replace") for name in ("old", "new"))
    # `read` shows no carriage returns, so the model cannot know to write them.
    if 2 * before.count(b"\r\n") > before.count(b"\n") or old not in before:
        crlf_old, crlf_new = (t.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for t in (old, new))
        if crlf_old in before:
            old, new = crlf_old, crlf_new
    found = before.count(old) if old else 0
    if found != 1:
        raise ToolError(f"`old` must stand exactly once in {path}; it stands there {found} times.")
    return _change(use, path, before, before.replace(old, new))


def _bytes(path: Path) -> bytes:
    _require_file(path)
    if path.stat().st_size > MOST_OUTPUT_BYTES:
        raise ToolError(f"{path} is too large for this tool. Use the shell.")
    return path.read_bytes()


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise ToolError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")


def _change(use: ToolUse, path: Path, before: bytes | None, after: bytes) -> Result:
    target = path.resolve()
    # Leave to change a project does not cover what would run commands or expose keys.
    ordinary = not (_is_outside(use, path) or ".git" in target.parts or holds_secrets(path))
    name = str(target.relative_to(use.session.cwd.resolve()) if ordinary else target)
    diff = _diff(before or b"", after)
    verb = "Create" if before is None else "Change"
    scope = "edit" if ordinary else ""
    use.approve(Question(f"{verb} {name}?", diff, "diff", scope, keepable=ordinary))
    if (_bytes(path) if path.exists() else None) != before:
        raise ToolError(f"{name} changed while the user was deciding. Read it again.")
    replace_file(target, after)
    old, new = (before or b"").decode("latin-1").split("\n"), after.decode("latin-1").split("\n")
    first = min(_shared(old, new) + 1, len(new))
    lines = first, max(len(new) - _shared(old[::-1], new[::-1]), first)
    facts = Facts("change", path=str(target), lines=lines, digest=digest_of(target))
    text = f"{verb.removesuffix('e')}ed {name}: {plural(len(after), 'byte')}."
    return Result(text, diff=diff, facts=facts)


def _diff(before: bytes, after: bytes) -> str:
    """A unified diff without file names. Only the span that differs is compared."""
    from difflib import unified_diff

    old, new = (
        decode(data).removesuffix("\n").split("\n") if data else [] for data in (before, after)
    )
    start = max(_shared(old, new) - _CONTEXT_LINES, 0)
    old, new = old[start:], new[start:]
    end = max(_shared(old[::-1], new[::-1]) - _CONTEXT_LINES, 0)
    old, new = old[: len(old) - end], new[: len(new) - end]
    if len(old) + len(new) > _MOST_DIFFED_LINES:
        rows = ["@@ -1 +1 @@", *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        rows = list(unified_diff(old, new, n=_CONTEXT_LINES, lineterm=""))[2:]
    return "\n".join(_hunk_heading(row, start) if row[0] == "@" else row for row in rows)


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _hunk_heading(row: str, skipped: int) -> str:
    line = row.split("+")[1].split()[0].split(",")[0]
    return f"@@ line {max(int(line), 1) + skipped} @@"


READ = Tool(
    spec(
        "read",
        "Read a text file from line `offset`.",
        {"path": STRING},
        {"offset": INTEGER, "limit": INTEGER},
    ),
    _read,
    reads_only=True,
)
WRITE = Tool(
    spec("write", "Create or replace a file.", {"path": STRING, "content": STRING}), _write
)
EDIT = Tool(
    spec(
        "edit",
        "Replace `old`, which must occur once.",
        {"path": STRING, "old": STRING, "new": STRING},
    ),
    _edit,
)
