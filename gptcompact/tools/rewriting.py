"""Apply the model's text to a file's bytes, keeping whatever `read` did not show as it was."""

from codecs import BOM_UTF8
from collections import defaultdict, deque

from gptcompact.diffs import lines_of, shared_ends
from gptcompact.documents import decoded
from gptcompact.errors import Failure
from gptcompact.secrets import PLACEHOLDER
from gptcompact.session import Session
from gptcompact.session.privacy import PLACEHOLDER_REFUSAL, holds_placeholder
from gptcompact.text import decode
from gptcompact.tools.files import shown_lines
from gptcompact.tools.misses import explain_miss, explain_repeats
from gptcompact.tools.registry import ToolError

_NOT_UTF8 = (
    "Not done: the file is not UTF-8, and its encoding can only be guessed. Use `edit` with "
    "ASCII text alone, or ask the user before you convert the file."
)


def edited(session: Session, before: bytes, old: str, new: str, every: bool) -> bytes:
    if not old and before:
        raise ToolError("`old` is empty. Give the text to replace.")
    if not (old + new).isascii() and not _is_utf8(before):
        raise ToolError(_NOT_UTF8)
    _refuse_placeholder(session, before, new)
    target, replacement = _encoded(old), _encoded(new)
    # `read` shows no carriage returns, so the model cannot know to write them.
    if (_is_crlf(before) or target not in before) and "\r" not in old and _crlf(target) in before:
        target, replacement = _crlf(target), _crlf(replacement)
    found = before.count(target)
    if not found:
        raise ToolError(explain_miss(session.keys.redact(decode(before)), old))
    if not every and (found > 1 or before.find(target) != before.rfind(target)):
        raise ToolError(explain_repeats(before, target))
    return before.replace(target, replacement)


def rewritten(session: Session, before: bytes, content: str) -> bytes:
    """A line that reads as before keeps its bytes: its ending, its encoding, its secrets."""
    mark = BOM_UTF8 if before.startswith(BOM_UTF8) or content.startswith("\ufeff") else b""
    content, old = content.removeprefix("\ufeff"), lines_of(before.removeprefix(BOM_UTF8))
    new = list(shown_lines(content))
    kept = _kept_lines(old, _as_shown(session, before, len(old)), new)
    fresh = "\n".join(line for line, raw in zip(new, kept, strict=True) if raw is None)
    if not fresh.isascii() and not _is_utf8(before):
        raise ToolError(_NOT_UTF8)
    _refuse_placeholder(session, before, fresh)
    usual = b"\r\n" if _is_crlf(before) else b"\n"
    lines, chose_endings = [], "\r\n" in content
    for written, raw in zip(lines_of(_encoded(content)), kept, strict=True):
        body, ending = _split(written)
        old_body, old_ending = _split(raw) if raw is not None else (body, b"")
        if ending == b"\n" and not chose_endings:
            ending = old_ending or usual
        lines.append(old_body + (ending or old_ending))
    return mark + b"".join(lines)


def _as_shown(session: Session, data: bytes, count: int) -> list[str]:
    try:
        text = decoded(data, "The file").text
    except Failure as error:
        raise ToolError(_NOT_UTF8) from error
    lines = [session.keys.mask(line) for line in shown_lines(text)]
    if len(lines) != count or b"\0" in data:  # Its lines cannot be told apart as bytes.
        raise ToolError(_NOT_UTF8)
    return lines


def _kept_lines(old: list[bytes], shown: list[str], new: list[str]) -> list[bytes | None]:
    """For each new line, the old one that it repeats."""
    start, end = shared_ends(shown, new)
    waiting: dict[str, deque[bytes]] = defaultdict(deque)
    for index in range(start, len(old) - end):
        waiting[shown[index]].append(old[index])
    middle = [waiting[n].popleft() if waiting[n] else None for n in new[start : len(new) - end]]
    if (start, end) != (len(old), 0):
        _refuse_lookalikes(old, shown, {*shown[start : len(old) - end]})
    return [*old[:start], *middle, *old[len(old) - end :]]


def _refuse_lookalikes(old: list[bytes], shown: list[str], moved: set[str]) -> None:
    """Two lines that differ only in their secrets could be swapped unnoticed."""
    bodies: dict[str, bytes] = {}
    for raw, line in zip(old, shown, strict=True):
        if line in moved and bodies.setdefault(line, _split(raw)[0]) != _split(raw)[0]:
            raise ToolError(PLACEHOLDER_REFUSAL)


def _refuse_placeholder(session: Session, before: bytes, text: str) -> None:
    present = decode(before)
    is_its_own_word = PLACEHOLDER in present and session.keys.mask(present) == present
    if holds_placeholder(session, text) and not is_its_own_word:
        raise ToolError(PLACEHOLDER_REFUSAL)


def _split(line: bytes) -> tuple[bytes, bytes]:
    body = line.rstrip(b"\r\n")
    return body, line[len(body) :]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _crlf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _is_crlf(data: bytes) -> bool:
    return 2 * data.count(b"\r\n") > data.count(b"\n")


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data
