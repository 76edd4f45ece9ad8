"""Commands that show the last turn's changes, or take it back."""

from collections.abc import Sequence

from gptcompact.commands.attach import command_of
from gptcompact.commands.changes import file_names, restore_files, show_changes
from gptcompact.commands.registry import Command, Send
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Output, Question, Refusal
from gptcompact.hooks.large_input import refuse_too_much
from gptcompact.log import reader
from gptcompact.log.forks import rewind
from gptcompact.messages import Message, position
from gptcompact.points import TurnStart
from gptcompact.session import Session
from gptcompact.session.lifecycle import realign
from gptcompact.session.meter import output_room
from gptcompact.text import one_line
from gptcompact.tools.runner import add_output
from gptcompact.undo import changes_since
from gptcompact.undo.versions import FileChange

_SHOWN_CHARS = 60


def _undo(session: Session, rest: str) -> Notice:
    if rest.lower() not in ("", "--files"):
        raise UsageFailure("Usage: /undo [--files]")
    turn = _last_turn(session)
    if turn and (command := command_of(turn[-1])):
        _go_back_before(session, turn[-1])
        stay = " What it did to files stays." * bool(rest)
        return Notice(
            f"Took the output of !{one_line(command, _SHOWN_CHARS)} out of the conversation.{stay}"
        )
    prompt = _prompt_of(turn)
    changes, limits = changes_since(session, prompt.id)
    lines: list[str] = []
    is_whole = True
    if rest or (changes and _wants_files_back(session, changes)):
        lines, is_whole = restore_files(session, changes)
        lines = [*(lines or ["No changed file was noted."]), *limits]
    elif changes:
        lines = [_staying(session, changes)]
    _go_back_before(session, prompt)
    text = "\n".join(
        [f"Undid the turn that began: {one_line(prompt.content, _SHOWN_CHARS)}", *lines]
    )
    return Notice(text, "info" if is_whole else "warning")


def _diff(session: Session, rest: str) -> Output:
    turn = _last_turn(session)
    if not (turn and turn[0].opens_turn):
        raise Failure("There is no turn yet.")
    changes, _ = changes_since(session, turn[0].id)
    text = show_changes(session, changes) or "No changed file was noted in the last turn."
    return Output(session.keys.mask(text), {"files": [change.path for change in changes]})


def _wants_files_back(session: Session, changes: Sequence[FileChange]) -> bool:
    if not session.ask_user:
        return False
    question = Question("Also put back the files that it changed?", file_names(session, changes))
    return not isinstance(session.ask_user(question), Refusal)


def _staying(session: Session, changes: Sequence[FileChange]) -> str:
    return f"Its changes to these files stay: {file_names(session, changes)}."


def _retry(session: Session, rest: str) -> Send:
    """The output of a `!command` that was run since stays, ahead of the prompt."""
    turn = _last_turn(session)
    prompt, folder = _prompt_of(turn), session.conversation.folder
    again = Send(
        tuple(m for m in turn if m.is_prompt or (m.kind == "material" and not command_of(m)))
    )
    outputs = [reader.whole(folder, message) for message in turn if command_of(message)]
    refuse_too_much(session, TurnStart(again.messages))  # While a refusal still costs nothing.
    if changes := changes_since(session, prompt.id)[0]:
        session.emit(Notice(f"Took back the last turn. {_staying(session, changes)}"))
    _go_back_before(session, prompt)
    for output in outputs:
        add_output(session, output, output_room(session))
    session.emit(Notice(f"Asking again: {one_line(prompt.content, _SHOWN_CHARS)}"))
    return again


def _last_turn(session: Session) -> list[Message]:
    """From the last prompt on, if there is one. A compaction may have archived it."""
    folder, state = session.conversation.folder, session.conversation.state
    turn: list[Message] = []
    for message in reader.history_backwards(folder, state):
        turn.append(message)
        if message.opens_turn:
            break
    return turn[::-1]


def _prompt_of(turn: Sequence[Message]) -> Message:
    if not (turn and turn[0].opens_turn):
        raise Failure("There is no turn to take back.")
    return turn[0]


def _go_back_before(session: Session, message: Message) -> None:
    session.settle()
    log, line = position(message.id)
    rewind(session.conversation, (log, line - 1), "undo")
    realign(session)


DIFF = Command("/diff", "", "Show what the last turn changed in files", _diff, most_words=0)


UNDO = Command(
    "/undo",
    "[--files]",
    "Take back the last turn, and its changes to files",
    _undo,
    most_words=1,
    piped="bare",
    complete=lambda _: ["--files"],
)


RETRY = Command("/retry", "", "Take back the last turn and ask again", _retry, most_words=0)
