"""Fixtures and shorthands for tests of models, without a session."""

import pytest

from gptcompact.config import ModelChoice, Settings, find_paths
from gptcompact.messages import Message, ToolCall, ToolSpec
from gptcompact.providers import Request, connect
from tests.support.server import Server

TOOLS = [ToolSpec("shell", "Run a command.", {"type": "object"})]
HELLO = [Message("user", "Hello")]
PICTURE = "data:image/png;base64,AAAA"
each_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


def step(call_id, name="shell", arguments="{}", **fields):
    """A call and its result."""
    reply = Message("assistant", calls=(ToolCall(call_id, name, arguments),), **fields)
    return [reply, Message("tool", "ok", call_id=call_id)]


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


class Bench:
    """A server, models that are connected to it, and the events and waits that they cause."""

    def __init__(self, stack):
        self.server = stack.enter_context(Server(window=8000))
        self.events, self.waits, self.bills = [], [], []
        self._stack = stack

    def connect(
        self, name="test-model", api=None, window=None, *, url=None, settings=None, **controls
    ):
        choice = ModelChoice(name, self.server.url if url is None else url, api, window, **controls)
        return self.reconnect(choice, settings)

    def reconnect(self, choice, settings=None, ask=None):
        model = connect(choice, settings or Settings(), find_paths(), self.events.append, ask)
        self._stack.callback(model.close)
        return model

    def ask(self, model, *replies, messages=HELLO, tools=TOOLS, **options):
        self.server.queue(*replies)
        return model.ask(Request(messages, tools, **options), self.events.append, self.bills.append)

    def limits(self, model):
        return model.limits(self.events.append)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def last(self):
        return self.server.requests[-1]
