"""The `read` tool, and what the file tools share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path

from gptcompact.documents import WEB_PAGE, Document, read_document
from gptcompact.events import Question
from gptcompact.files import MOST_INPUT_BYTES
from gptcompact.images import image_url
from gptcompact.messages import Facts
from gptcompact.secrets import holds_secrets
from gptcompact.session.meter import fitted
from gptcompact.session.privacy import look_for_secrets
from gptcompact.session.seen import digest_of
from gptcompact.text import decode, is_binary, size_limit
from gptcompact.tools.registry import (
    BOOLEAN,
    INTEGER,
    STRING,
    Result,
    Tool,
    ToolError,
    ToolUse,
    spec,
)

MOST_FILE_BYTES = 16 * 1024 * 1024  # A longer text is read as a stream, and not changed.
_MOST_HANDWRITTEN_BYTES = 20_000  # A web page up to this size is taken for code.
_NO_DIGEST = "unknown"  # Reading all of a huge file for each page would be slow.


def require_file(path: Path) -> None:
    if not path.is_file():
        raise ToolError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")


def approve_reading(use: ToolUse, path: Path) -> None:
    session, target = use.session, str(path.resolve())
    if holds_secrets(path):
        use.approve(Question("Read this file, which seems to hold secrets?", target))
        look_for_secrets(session, also=path)
    elif not session.is_in_project(path):
        is_ours = session.paths.is_private(path)
        title = "Read gptcompact's own files?" if is_ours else "Read outside the working directory?"
        use.approve(Question(title, target, scope="read", keepable=True))


def listing(folder: Path) -> str:
    return "\n".join(sorted(item.name + "/" * item.is_dir() for item in folder.iterdir()))


def shown_lines(text: str) -> Iterator[str]:
    return (line.rstrip("\r\n") for line in StringIO(text, newline="\n"))


def _read(use: ToolUse) -> Result | str:
    name = use.arguments["path"]
    path = use.session.path(name)
    approve_reading(use, path)
    if path.is_dir():
        return listing(path) or "The folder is empty."
    require_file(path)
    if not use.session.agrees and holds_secrets(path):  # `--yes` is no choice of this one file.
        use.session.keys.show(path)
    target = str(path.resolve())
    if _is_long_text(path):
        text, lines = _page(use, partial(_streamed_lines, path))
        return Result(text, facts=Facts("read", path=target, lines=lines, digest=_NO_DIGEST))
    data = path.read_bytes()
    if url := image_url(data, name):
        return Result(f"[Image {name}]", images=(url,), facts=Facts("read", path=target))
    source = use.arguments.get("source", len(data) <= _MOST_HANDWRITTEN_BYTES)
    document = read_document(data, name, source=source)
    if document.converted_from:  # Its lines are not the file's.
        return replace(_converted(use, name, document), facts=Facts("read", path=target))
    text, lines = _page(use, partial(shown_lines, document.text), _heading(name, document))
    return Result(text, facts=Facts("read", path=target, lines=lines, digest=digest_of(data)))


def _converted(use: ToolUse, name: str, document: Document) -> Result:
    """`grep` cannot search a document, so all of it is stored with its first page."""
    lines, heading = list(shown_lines(document.text)), _heading(name, document)
    text, shown = _page(use, lines.copy, heading)
    if not shown or shown[0] > 1 or shown[1] == len(lines):
        return Result(text)
    heading += f"[It has {len(lines):,} lines, and `recall` now searches them all.]\n"
    return Result(_page(use, lines.copy, heading)[0], whole=document.text)


def _is_long_text(path: Path) -> bool:
    if (size := path.stat().st_size) <= MOST_FILE_BYTES:
        return False
    with path.open("rb") as file:
        binary = is_binary(file.peek()) or path.suffix.lower() == ".pdf"
    if binary and size > MOST_INPUT_BYTES:
        raise ToolError(f"{path} is binary and over {size_limit(MOST_INPUT_BYTES)}. Use the shell.")
    return not binary


def _streamed_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for line in iter(partial(file.readline, MOST_FILE_BYTES), b""):
            yield decode(line).rstrip("\r\n")


def _heading(name: str, document: Document) -> str:
    way = ". For its HTML, read with source=true" * (document.converted_from == WEB_PAGE)
    return f"[{name}{document.remark}{way}]\n" if document.remark else ""


def _page(
    use: ToolUse, lines: Callable[[], Iterable[str]], heading: str = ""
) -> tuple[str, tuple[int, int] | None]:
    """As many numbered lines as fit, and the first and last of them."""
    first, limit = max(use.arguments.get("offset", 1), 1), use.arguments.get("limit", 0)
    rows: list[str] = []

    def cut(chars: int) -> str:
        rows.clear()
        for number, line in islice(enumerate(lines(), 1), first - 1, None):
            row = f"{number}\t{line}"
            chars -= len(row) + 1
            if rows and (chars < 0 or len(rows) == limit):
                return heading + "\n".join(
                    [*rows, f"[The file goes on: read with offset={number}]"]
                )
            rows.append(row)
        return heading + "\n".join(rows)

    text = fitted(use.session, use.room, cut)
    if not rows:
        return ("The file is empty." if first == 1 else f"The file has no line {first}."), None
    return text, (first, first + len(rows) - 1)


READ = Tool(
    spec(
        "read",
        "Read text from line `offset`, a PDF or an image.",
        {"path": STRING},
        {"offset": INTEGER, "limit": INTEGER, "source": BOOLEAN},
    ),
    _read,
    reads_only=True,
)
