"""`gptcompact.Chat`: a conversation from Python."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from gptcompact.batch.result import RunResult, Tally
from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.config.file import checked_settings
from gptcompact.errors import UsageFailure
from gptcompact.events import Answer, Compaction, Emit, Event, Notice, Output, Question, Refusal
from gptcompact.messages import Json
from gptcompact.opening import open_session
from gptcompact.plugins import Registries
from gptcompact.session.spending import restart_steps

Approve = Callable[[Question], bool | Answer]


class Chat:
    """A conversation with the same compaction, tools, hooks and storage as the command's.

    `name` continues a stored conversation, or creates it. `settings` are the keys of config.toml
    and the flags of `gptcompact chat`, such as `model`, `base_url`, `allow`, `yes` or
    `save=False`. Whatever needs consent is refused, unless `approve` answers True.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        name: str | None = None,
        cwd: str | PathLike[str] | None = None,
        on_event: Emit | None = None,
        approve: Approve | None = None,
        plugins: Iterable[Callable[[Registries], None]] = (),
        **settings: Any,
    ) -> None:
        if cwd is not None and not Path(cwd).is_dir():
            raise UsageFailure(f"cwd: {cwd} is not a directory.")
        self.result: RunResult | None = None  # Of the last call, even one that raised.
        self._busy = threading.Lock()
        self._listener = listener = _Listener(on_event, approve)
        closing = ExitStack()
        self._session, self._commands = closing.enter_context(
            open_session(
                listener.emit,
                listener.ask,
                model=model,
                name=name,
                cwd=None if cwd is None else Path(cwd).resolve(),
                plugins=plugins,
                **settings,
            )
        )
        self._close = weakref.finalize(self, closing.close)

    def ask(self, text: str, *, material: str = "", schema: Json | None = None) -> RunResult:
        """Run one turn. Raises Failure for anything short of an answer.

        The text is only text: `/`, `@` and `!` mean nothing in it. `material` is data that goes
        with it, of any size. With a JSON Schema, the result's `data` is a value that fits it.
        """
        if not text.strip():
            raise UsageFailure("The prompt is empty.")
        return self._run(UserInput(text, "text", material), schema)

    def command(self, line: str) -> str:
        """Run a slash command, such as "/compact", and return what it has to say."""
        name = next(iter(line.lower().split()), "")
        if name not in self._commands or "\n" in line.strip():
            raise UsageFailure(f"{line!r} is not a command on one line. /help lists them.")
        answer = self._run(UserInput(line, "script")).text
        return answer or "\n".join(self._listener.said)

    def close(self) -> None:
        """Let go of the conversation. That also happens when the Chat is dropped, and at exit."""
        with self._alone():
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(self, entered: UserInput, schema: Json | None = None) -> RunResult:
        with self._alone():
            if not self._close.alive:
                raise UsageFailure("This Chat is closed. Open another with the same name.")
            session, usual = self._session, self._session.settings.schema
            session.settings = replace(session.settings, **checked_settings({"schema": schema}))
            restart_steps(session)
            tally = self._listener.begin(Tally(session))
            try:
                submit(session, self._commands, entered)
            except BaseException as error:
                self.result = tally.result(session, error)
                raise
            else:
                self.result = tally.result(session)
                return self.result
            finally:
                session.settings = replace(session.settings, schema=usual)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise UsageFailure("This Chat is in the middle of a turn. Give each thread its own.")
        try:
            yield
        finally:
            self._busy.release()


class _Listener:
    """The session's way to the caller. It does not hold the Chat, so that a dropped one closes."""

    def __init__(self, on_event: Emit | None, approve: Approve | None) -> None:
        self._on_event, self._approve = on_event, approve
        self._tally = Tally()
        self.said: list[str] = []

    def begin(self, tally: Tally) -> Tally:
        self._tally, self.said = tally, []
        return tally

    def emit(self, event: Event) -> None:
        self._tally.hear(event)
        if isinstance(event, Output | Notice | Compaction):
            self.said.append(event.text)
        if self._on_event:
            self._on_event(event)

    def ask(self, question: Question) -> Answer:
        if not self._approve:
            self.emit(Notice(f"Refused, as nobody can be asked: {question.title}", "warning"))
            return Refusal(unasked=True)
        match answer := self._approve(question):
            case True:
                return "yes"
            case "yes" | "always" | "project" | Refusal():
                return answer
        return Refusal()  # Also for None or "no": only a plain yes is one.
