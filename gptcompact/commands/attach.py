"""`@path` and `!command`: the user's own ways to put material into the context."""

import re
from base64 import b64encode
from collections.abc import Iterator
from os.path import isdir, isfile
from pathlib import Path

from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Output, Progress, Question, Refusal
from gptcompact.files import read_text
from gptcompact.messages import Message
from gptcompact.secrets import holds_secrets
from gptcompact.session import Session
from gptcompact.session.meter import output_room
from gptcompact.tools.files import listing
from gptcompact.tools.registry import Interrupted
from gptcompact.tools.runner import add_output
from gptcompact.tools.shell import run_command

MOST_IMAGE_BYTES = 10 * 1024 * 1024
_RAN = "[The user ran `"
_MENTION = re.compile(r'(?<![^\s("])@(?:"([^"\n]+)"|((?:\\ |\S)+))')
_PATH_LIKE = re.compile(r"[~.]{0,2}/\S+|[\w/-]+\.[a-z]{1,4}")
# By content, since providers refuse a picture whose stated type is wrong.
_IMAGE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.DOTALL
)


def attachments(session: Session, text: str, typed: str) -> Iterator[Message]:
    """An `@word` that names no file is ordinary text, such as a decorator or a handle."""
    own = dict.fromkeys(_mentions(typed))
    pasted = (m for m in _mentions(text) if m not in own and isfile(session.path(m)))  # noqa: PTH113
    if word := next(pasted, None):
        session.emit(Notice(f"@{word} was pasted, so it is sent as text. Type it to attach it."))
    for name in dict.fromkeys(filter(None, (_existing(session, m) for m in own))):
        path = session.path(name)
        question = Question("Send this file, which seems to hold secrets?", str(path))
        if holds_secrets(path) and isinstance(session.ask(question), Refusal):
            raise Failure(f"{name} seems to hold secrets, so nothing was sent. --yes allows it.")
        yield _attachment(name, path)
        session.emit(Notice(f"Attached {name}."))


def _mentions(text: str) -> Iterator[str]:
    return (found[1] or found[2].replace("\\ ", " ") for found in _MENTION.finditer(text))


def command_of(message: Message) -> str:
    """The start of the `!command` whose output this is, if it is one."""
    is_output = message.kind == "material" and message.content.startswith(_RAN)
    return message.content.removeprefix(_RAN).partition("`:]")[0] if is_output else ""


def run_into_context(session: Session, command: str) -> Output:
    if not command:
        raise UsageFailure("Usage: !command")
    session.emit(Progress(f"Running {command}"))
    try:
        output = run_command(session, command).text
    except Interrupted as interrupt:
        session.emit(_keep(session, command, f"{interrupt.output}\n[interrupted]"))
        raise interrupt.cause from None
    return _keep(session, command, output)


def _keep(session: Session, command: str, output: str) -> Output:
    message = Message("user", f"{_RAN}{command}`:]\n{output}", kind="material")
    stored = add_output(session, message, output_room(session))
    return Output(stored.content.partition("\n")[2].rstrip() or "(no output)")


def _existing(session: Session, word: str) -> str | None:
    bare = re.sub(r"(:\d+(-\d+)?){1,2}$", "", word.rstrip(".,;:!?)'\""))
    for name in (word, bare):
        path = session.path(name)
        if name and (isfile(path) or (isdir(path) and "/" in name)):  # noqa: PTH112, PTH113
            return name
    if _PATH_LIKE.fullmatch(bare):
        session.emit(Notice(f"There is no file {bare}, so @{bare} is sent as text.", "warning"))
    return None


def _attachment(name: str, path: Path) -> Message:
    if path.is_dir():
        return Message("user", f"[Folder {name}:]\n{listing(path)}", kind="material")
    with path.open("rb") as file:
        if not (image := _IMAGE.match(file.peek())):
            return Message("user", f"[File {name}:]\n{read_text(file, name)}", kind="material")
        if path.stat().st_size > MOST_IMAGE_BYTES:
            raise Failure(f"{name} is larger than {MOST_IMAGE_BYTES >> 20} MB. Scale it down.")
        url = f"data:image/{image.lastgroup};base64,{b64encode(file.read()).decode()}"
    return Message("user", f"[Image {name}]", kind="material", images=(url,))
