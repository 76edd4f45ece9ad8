"""A real session in this process, with a user whose answers are written beforehand."""

import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil

from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.events import Refusal
from gptcompact.opening import open_session
from tests.server import call


@dataclass
class Driven:
    server: object
    answers: list = field(default_factory=list)  # When they run out, nobody can be asked.
    asked: list = field(default_factory=list)
    events: list = field(default_factory=list)
    session: object = None
    commands: object = None

    def answer(self, question):
        self.asked.append(question)
        return self.answers.pop(0) if self.answers else Refusal(unasked=True)

    def enter(self, line):
        """Returns the text of the last event."""
        submit(self.session, self.commands, UserInput(line))
        return self.events[-1].text

    def use(self, tool, /, **arguments):
        """Let the model call a tool in a turn of its own. Returns what it is sent back."""
        self.server.queue(call(tool, **arguments))
        self.enter("go")
        sent = self.server.requests[-1].messages
        return next(m["content"] for m in reversed(sent) if m["role"] == "tool")

    def shell(self, command, **arguments):
        return self.use("shell", command=command, **arguments)

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@contextmanager
def driven(server, *answers, **settings):
    user = Driven(server, list(answers))
    where = {"base_url": server.url, "model": server.model}
    with open_session(user.events.append, user.answer, **where, **settings) as opened:
        user.session, user.commands = opened
        yield user


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
