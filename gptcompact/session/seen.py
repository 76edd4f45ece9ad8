"""What the model has seen of a file. The logs tell, so it outlasts a compaction and a resume."""

import json
from collections.abc import Iterator
from hashlib import file_digest, sha256
from itertools import takewhile
from pathlib import Path

from gptcompact.files import as_utf8
from gptcompact.log import reader
from gptcompact.messages import Facts, Message
from gptcompact.secrets import holds_secrets
from gptcompact.session.core import Session
from gptcompact.text import decode

_DIGEST_CHARS = 24
_SNIFFED_BYTES = 1024 * 1024
_TELLING_CHARS = 12  # A shorter line could stand in a command's output by chance.


def digest_of(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return sha256(content).hexdigest()[:_DIGEST_CHARS]
    with content.open("rb") as file:
        return file_digest(file, sha256).hexdigest()[:_DIGEST_CHARS]


def may_quote(session: Session, path: Path) -> bool:
    """Whether this conversation was allowed to see the file, so showing more grants nothing."""
    try:
        path = path.resolve()
        if not path.is_file() or holds_secrets(path):
            return False
        inside = session.is_in_project(path)
        return any(
            facts.digest or (inside and _shows_a_line(message, path))
            for message, facts in _sightings(session, path)
        )
    except OSError:
        return False


def why_unknown(session: Session, path: Path, data: bytes) -> str:
    """Empty if the model knows all of these bytes of the file. Else why not, and the way out."""
    digest, data = digest_of(data), as_utf8(data)[0]
    stretches: list[tuple[int, int]] = []
    text = session.keys.mask(decode(data)).replace("\r\n", "\n").strip()
    # The results of the reply that is being run.
    unread = list(takewhile(lambda m: m.role == "tool", reversed(session.conversation.messages)))
    for message, facts in _sightings(session, path.resolve()):
        if facts.action != "change" and message in unread:
            continue
        if facts.command and message.content.replace("\r\n", "\n").strip() == text:
            return ""
        if facts.digest and facts.digest != digest:
            if stretches:
                break
            return "has changed since you saw it. Read it again"
        if facts.digest and facts.whole:
            return ""
        if facts.action == "read" and facts.digest and facts.lines and not message.blob:
            stretches.append(facts.lines)
            if _first_unseen(stretches) > data.count(b"\n") + (not data.endswith(b"\n")):
                return ""
    if stretches:
        return f"has lines that you have not seen. Read it from line {_first_unseen(stretches)}"
    return "exists, and you have not read it. Read it first"


def _first_unseen(stretches: list[tuple[int, int]]) -> int:
    line = 1
    for first, last in sorted(stretches):
        line = max(line, last + 1) if first <= line else line
    return line


def _shows_a_line(message: Message, path: Path) -> bool:
    with path.open("rb") as file:
        lines = {line.strip() for line in decode(file.read(_SNIFFED_BYTES)).split("\n")}
    return any(len(line) >= _TELLING_CHARS and line in message.content for line in lines)


def _sightings(session: Session, path: Path) -> Iterator[tuple[Message, Facts]]:
    """The results of tools that handled the file, and of commands that named it."""
    for message in _messages_naming(session, path.name):
        facts = message.facts
        if facts and not message.failed and (facts.path == str(path) or path.name in facts.command):
            yield message, facts


def _messages_naming(session: Session, name: str) -> Iterator[Message]:
    """The context first, as it usually settles the matter; then earlier logs, newest first."""
    conversation = session.conversation
    yield from reversed(conversation.messages)
    as_in_json = json.dumps(name, ensure_ascii=False)[1:-1]
    for number in reversed(reader.log_numbers(conversation.folder)[:-1]):
        for message in reversed(
            list(reader.messages_holding(conversation.folder, number, as_in_json))
        ):
            if not reader.is_undone(conversation.state, message.id):
                yield message
