"""Finishing: accept `complete` once it is verified, and nudge a model that stops before it."""

from collections.abc import Iterable
from dataclasses import replace

from gptcompact.errors import LimitReached
from gptcompact.events import Notice, Progress
from gptcompact.messages import Json, Todo
from gptcompact.points import AfterStep, Nudge, Stop, TurnStart
from gptcompact.session import Session
from gptcompact.session.meter import output_room
from gptcompact.shortening.outputs import shorten
from gptcompact.tools.execute import execute
from gptcompact.tools.progress import show_todos
from gptcompact.tools.registry import Interrupted, arguments_of

MOST_IDLE_NUDGES = 2
MOST_FAILED_CHECKS = 3
_SHOWN_TOKENS = 150  # Of a failed check, for the user.
_BOOKKEEPING = ("todo", "complete")  # Calls that show no progress.
_UNFINISHED = ("pending", "in_progress")


def _unfinished(todos: Iterable[Todo]) -> list[Todo]:
    return [todo for todo in todos if todo.status in _UNFINISHED]


class Complete:
    """The hooks that decide whether a task is finished."""

    def __init__(self) -> None:
        self._idle_nudges = self._failed_checks = 0
        self._reminded = False

    def turn_start(self, session: Session, point: TurnStart) -> None:
        self._idle_nudges = self._failed_checks = 0
        self._reminded = False

    def after_step(self, session: Session, point: AfterStep) -> Stop | Nudge | None:
        if call := point.succeeded("complete"):
            return self._finish(session, point, arguments_of(call))
        if any(call.name not in _BOOKKEEPING for call in point.reply.calls):
            self._idle_nudges = 0
        if point.reply.calls or not session.settings.until_complete:
            return None
        return self._nudge(session)

    def _finish(self, session: Session, point: AfterStep, arguments: Json) -> Stop | Nudge:
        if arguments.get("failed"):
            session.tell("[The task is not complete.]")  # So a compaction keeps it open.
            raise LimitReached(f"The model could not complete the task: {arguments['summary']}")
        if nudge := self._doubt(session, point) or self._remind(session) or self._verify(session):
            return nudge
        if _unfinished(todos := session.conversation.state.todos):  # It was told of this.
            closed = (
                replace(t, status="completed") if t.status in _UNFINISHED else t for t in todos
            )
            session.conversation.update(todos=tuple(closed))
        return Stop(arguments["summary"])

    def _remind(self, session: Session) -> Nudge | None:
        todos = _unfinished(session.conversation.state.todos)
        if self._reminded or not todos:
            return None
        self._reminded = True
        return Nudge(
            "[These todos are open. Finish them, or mark as paused what is left for later. Then "
            f"call `complete` again, which closes the rest.]\n{show_todos(todos)}"
        )

    def _doubt(self, session: Session, point: AfterStep) -> Nudge | None:
        """The model called `complete` before it could see how the calls beside it ended."""
        if not any(result.failed for result in point.results):
            return None
        note = "[Not complete: another call failed. Call `complete` once all is done.]"
        return self._send_back(session, note, "A call beside `complete` still fails")

    def _send_back(self, session: Session, note: str, what: str) -> Nudge:
        self._failed_checks += 1
        if self._failed_checks > MOST_FAILED_CHECKS:
            session.tell(note)  # Or a later turn would take the work for done.
            raise LimitReached(
                f"{what} after {MOST_FAILED_CHECKS} tries to mend it. "
                "Look into it, then continue the conversation."
            )
        return Nudge(note)

    def _nudge(self, session: Session) -> Nudge:
        if self._idle_nudges == MOST_IDLE_NUDGES:
            session.tell("[The run was stopped here, with the task not complete.]")
            raise LimitReached(
                f"The model stopped without calling `complete`, after {MOST_IDLE_NUDGES} nudges. "
                "Continue the conversation to steer it."
            )
        self._idle_nudges += 1
        session.emit(Notice("The model stopped before `complete`; nudging it."))
        todos = show_todos(t for t in session.conversation.state.todos if t.is_open)
        return Nudge(
            "[Nobody is here to answer. Go on with the task, and call `complete` when it is done.]"
            + (f"\nOpen todos:\n{todos}" if todos else "")
        )

    def _verify(self, session: Session) -> Nudge | None:
        command = session.settings.verify
        if not command:
            return None
        session.emit(Progress(f"Verifying: {command}"))
        try:
            result = execute(session, command).result
        except Interrupted as interrupt:
            raise interrupt.cause from None
        if not result.failed:
            return None
        text, count = session.keys.redact(result.text), session.tokenizer.counter()
        session.emit(Notice(f"`{command}` failed:\n{shorten(text, _SHOWN_TOKENS, count)}"))
        output = shorten(text, output_room(session), count)
        note = f"[Not complete: `{command}` failed. Mend it, then call `complete`.]\n{output}"
        return self._send_back(session, note, f"`{command}` still fails")
