"""A conversation in this process, with a user whose answers are written beforehand."""

import time
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from gptcompact.events import Refusal
from tests.support.talk import Talk, talk


@dataclass
class Driven(Talk):
    asked: list

    def shell(self, command, **arguments):
        return self.use("shell", command=command, **arguments)

    def use(self, tool, /, **arguments):
        return super().use(tool, **arguments).content

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@contextmanager
def driven(server, *answers, **settings):
    """When the answers run out, nobody can be asked."""
    asked, left = [], iter(answers)

    def ask(question):
        asked.append(question)
        return next(left, Refusal(unasked=True))

    with talk(server, ask, **settings) as opened:
        yield Driven(**vars(opened), asked=asked)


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
