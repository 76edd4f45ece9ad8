"""Notes in the making. They are always written on a thread, so waiting for them is a choice."""

import threading
import time
from collections.abc import Callable
from enum import Enum, auto

from gptcompact.compaction.asking import Assignment, take_notes
from gptcompact.errors import explain
from gptcompact.events import Emit, Event, Progress
from gptcompact.providers import Request, Response
from gptcompact.record.notes.parse import Notes

MOST_SILENCE_SECONDS = 180
_POLL_SECONDS = 0.1


class JobState(Enum):
    """How a request for notes stands."""

    WRITING = auto()
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class _Cancelled(BaseException):
    """Raised inside the provider's stream, which closes it."""


class NotesJob:
    """A request for notes on its own thread. It holds a snapshot, and not the session."""

    def __init__(
        self, work: Callable[[], Assignment], send: Callable[[Request, Emit], Response]
    ) -> None:
        self.state = JobState.WRITING
        self.notes: Notes | None = None
        self.problem = ""
        self.seconds = 0.0
        self._send = send
        self._activity = "Summarising"
        self._started = self._heard = time.monotonic()
        self._ended = threading.Event()
        try:
            threading.Thread(target=self._write, args=(work(),), daemon=True).start()
        except Exception as error:  # Such as a summary model that cannot be reached.
            self._end(JobState.FAILED, explain(error))

    def has_ended(self, patience: float = 0) -> bool:
        return self._ended.wait(patience)

    def wait(self, emit: Emit, *, endless: bool) -> None:
        """A local model may read for minutes before its first word, so that wait is `endless`."""
        shown = ""
        try:
            while not self.has_ended(_POLL_SECONDS if shown else 0):
                if shown != self._activity:
                    emit(Progress(shown := self._activity))
                if time.monotonic() - self._heard > MOST_SILENCE_SECONDS and not endless:
                    self._end(JobState.FAILED, f"the model was silent for {MOST_SILENCE_SECONDS} s")
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._end(JobState.CANCELLED)

    def _end(self, state: JobState, problem: str = "", notes: Notes | None = None) -> None:
        if self.state is JobState.WRITING:
            self.state, self.problem, self.notes = state, problem, notes
            self.seconds = time.monotonic() - self._started
            self._ended.set()

    def _write(self, work: Assignment) -> None:
        try:
            self._end(JobState.DONE, notes=take_notes(work, self._ask, self._show))
        except _Cancelled:
            pass
        except Exception as error:  # Whatever went wrong, code stands in and the cause is told.
            self._end(JobState.FAILED, explain(error))

    def _ask(self, request: Request) -> Response:
        self._listen(None)
        return self._send(request, self._listen)

    def _listen(self, event: Event | None) -> None:
        if self.state is not JobState.WRITING:
            raise _Cancelled
        self._heard = time.monotonic()

    def _show(self, part: int, total: int) -> None:
        self._activity = f"Summarising part {part} of {total}" if total > 1 else "Summarising"
