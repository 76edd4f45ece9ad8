"""Commands that go on in the background."""

import math
import threading
import time

from gptcompact.errors import Failure
from gptcompact.running.child import Child
from gptcompact.running.display import as_shown
from gptcompact.text import one_line

MOST_JOBS = 16  # At once, as each may hold 24 MB of unread output.
_POLL_SECONDS = 0.1
_ENDED = "ended"
_LISTED_CHARS = 100


class Job:
    """A command in the background. A thread keeps its pipe empty, so that it never blocks."""

    def __init__(self, number: int, command: str, child: Child, seconds: float) -> None:
        self.number, self.command = number, command
        self.code: int | None = None  # Unknown for what a command left running with `&`.
        self.state = "running"
        self._child = child
        self._deadline = time.monotonic() + seconds
        self._stopping, self._ended = threading.Event(), threading.Event()
        threading.Thread(target=self._follow, args=[child.code is None], daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def read(self) -> str:
        """What it has printed since the last reading."""
        return as_shown(self._child.output.take(keep_open_line=self.is_running))

    def wait(self, seconds: float | None) -> None:
        self._ended.wait(seconds)

    def ask_to_stop(self) -> None:
        self._stopping.set()

    def _follow(self, is_command: bool) -> None:
        state = _ENDED
        try:
            state = self._gather()
            if is_command and state == _ENDED:
                self.code = self._child.code
                state = f"exit {self.code}"
            self._child.stop()
        finally:
            self.state = state
            self._ended.set()

    def _gather(self) -> str:
        while self._child.is_alive():
            if self._stopping.is_set():
                return "stopped"
            if time.monotonic() > self._deadline:
                return "killed at its time limit"
            if self._child.drain(_POLL_SECONDS):
                self._stopping.wait(_POLL_SECONDS)
        return _ENDED


class Jobs:
    """The jobs of a session, numbered from 1."""

    def __init__(self) -> None:
        self.all: list[Job] = []

    @property
    def running(self) -> list[Job]:
        return [job for job in self.all if job.is_running]

    def adopt(self, command: str, child: Child, seconds: float = math.inf) -> Job:
        if len(self.running) >= MOST_JOBS:
            child.stop()
            raise Failure(f"{MOST_JOBS} jobs run already, so this one was stopped. Stop others.")
        self.all.append(Job(len(self.all) + 1, command, child, seconds))
        return self.all[-1]

    def get(self, number: int) -> Job:
        if not 0 < number <= len(self.all):
            raise Failure(f"There is no job {number}. {self.listing()}")
        return self.all[number - 1]

    def listing(self) -> str:
        rows = [f"{j.number}  {j.state}  {one_line(j.command, _LISTED_CHARS)}" for j in self.all]
        return "\n".join(["Jobs:", *rows]) if rows else "No job has been started in this run."


def stop_jobs(jobs: list[Job]) -> None:
    for job in jobs:
        job.ask_to_stop()
    for job in jobs:
        job.wait(None)
