"""Hold a conversation in this process, through the real door and the loopback server."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.events import Output, Refusal, ToolEnd
from gptcompact.opening import open_session
from tests.support.server import Reply


@dataclass
class Talk:
    server: object
    session: object
    commands: dict
    events: list

    def enter(self, text, **fields):
        """What the command printed, if it was one."""
        start = len(self.events)
        submit(self.session, self.commands, UserInput(text, **fields))
        return "\n".join(e.text for e in self.events[start:] if isinstance(e, Output))

    def use(self, tool, /, **arguments):
        """A turn in which the model calls this tool. Returns the stored result."""
        self.server.queue(Reply(calls=[(tool, arguments)]), "Done.")
        self.enter("Go on.")
        return next(e.message for e in reversed(self.events) if isinstance(e, ToolEnd))


@contextmanager
def talk(server, ask=lambda question: Refusal(unasked=True), **options):
    events = []
    options = {"base_url": server.url, "model": server.model} | options
    with open_session(events.append, ask, **options) as (session, commands):
        yield Talk(server, session, commands, events)


def wait_for_indexing():
    """It runs on after a compaction, and would race with the removal of its folder."""
    for thread in threading.enumerate():
        if thread.name.endswith("(update)"):
            thread.join()
