"""`@path` and `!command`: the user's own ways to put material into the context."""

from collections.abc import Iterator
from pathlib import Path

from gptcompact.commands.mentions import Mention, mentions
from gptcompact.documents import WEB_PAGE, read_document
from gptcompact.errors import Failure, LimitReached, UsageFailure, explain
from gptcompact.events import Notice, Output, Progress, Question, Refusal
from gptcompact.files import MOST_INPUT_BYTES, read_limited
from gptcompact.images import image_url
from gptcompact.messages import Facts, Message
from gptcompact.secrets import holds_secrets
from gptcompact.session import Session
from gptcompact.session.meter import output_room
from gptcompact.session.seen import digest_of
from gptcompact.text import size_limit
from gptcompact.tools.execute import CommandRun, execute
from gptcompact.tools.files import listing
from gptcompact.tools.registry import Interrupted
from gptcompact.tools.runner import add_output

_RAN = "[The user ran `"


def attachments(session: Session, text: str, typed: str) -> Iterator[Message]:
    """The files that `typed` names. The rest of `text` was pasted, and may be anyone's words."""
    named = list(dict.fromkeys(mentions(typed, session.cwd)))
    if text != typed:
        _tell_of_pasted(session, text, named)
    wanted: dict[tuple[Path, bool], Mention] = {}
    for mention in named:
        if mention.kind == "missing":
            _warn(session, f"There is no file {mention.name}, so @{mention.name} is sent as text.")
        else:
            wanted.setdefault((session.path(mention.name), mention.source), mention)
    if sum(path.stat().st_size for path, _ in wanted) > MOST_INPUT_BYTES:
        raise LimitReached(
            f"The attachments are larger than the limit of {size_limit(MOST_INPUT_BYTES)}. "
            "Filter or split them."
        )
    for (path, _), mention in wanted.items():
        try:
            yield _attachment(session, mention, path)
        except (Failure, OSError) as error:
            if mention.kind != "match":
                raise
            _warn(session, f"Not attached: {explain(error)}")


def _tell_of_pasted(session: Session, text: str, named: list[Mention]) -> None:
    found = mentions(text, session.cwd, globs=False)
    if pasted := next((m.name for m in found if m.kind == "path" and m not in named), None):
        session.emit(Notice(f"@{pasted} was pasted, so it is sent as text. Type it to attach it."))


def _warn(session: Session, text: str) -> None:
    session.emit(Notice(text, "warning"))


def _attachment(session: Session, mention: Mention, path: Path) -> Message:
    name = mention.name
    if holds_secrets(path):
        _approve_secrets(session, name, path)
    if path.is_dir():
        session.emit(Notice(f"Attached {name}."))
        return Message("user", f"[Folder {name}:]\n{listing(path)}", kind="material")
    with path.open("rb") as file:
        data = read_limited(file, name, MOST_INPUT_BYTES)
    if url := image_url(data, name):
        text, images, remark, whole = f"[Image {name}]", [url], "", False
    else:
        document = read_document(data, name, source=mention.source)
        text, images = f"[File {name}{document.remark}:]\n{document.text}", []
        remark, whole = document.remark, not document.converted_from
        if document.converted_from == WEB_PAGE:
            remark += f". For its HTML, write @{name}:source"
    session.emit(Notice(f"Attached {name}{remark}."))
    digest = digest_of(data) if whole else ""  # It would let the record quote the raw bytes.
    facts = Facts("read", path=str(path.resolve()), digest=digest, whole=whole)
    return Message("user", text, kind="material", images=tuple(images), facts=facts)


def _approve_secrets(session: Session, name: str, path: Path) -> None:
    question = Question("Send this file, which seems to hold secrets?", str(path))
    if isinstance(session.ask(question), Refusal):
        raise Failure(f"{name} seems to hold secrets, so it was not sent. --yes allows it.")
    if path.is_file():
        session.keys.show(path)


def command_of(message: Message) -> str:
    """The `!command` whose output this is, if it is one."""
    if message.kind != "material":
        return ""
    if message.facts:
        return message.facts.command
    # A log of format 1 has no facts.
    is_output = message.content.startswith(_RAN)
    return message.content.removeprefix(_RAN).partition("`:]")[0] if is_output else ""


def run_into_context(session: Session, command: str) -> Output | None:
    """The output is shown as it comes, so only its ending is left to return."""
    if not command:
        raise UsageFailure("Usage: !command")
    session.emit(Progress(f"Running {session.keys.redact(command)}"))
    try:
        ran = execute(session, command, by_user=True)
    except Interrupted as interrupt:
        ran = CommandRun(
            session.keys.redact(command), interrupt.output, "[interrupted]", None, True
        )
        _keep(session, ran)
        session.emit(Output(ran.notes))
        raise interrupt.cause from None
    _keep(session, ran)
    return Output(ran.notes or "(no output)") if ran.notes or not ran.output else None


def _keep(session: Session, ran: CommandRun) -> None:
    text = f"{_RAN}{ran.command}`:]\n{ran.result.text}"
    message = Message("user", text, kind="material", facts=ran.result.facts)
    add_output(session, message, output_room(session))
