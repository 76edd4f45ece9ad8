import threading

import pytest

from tests.support.terminal import Term, chat_command


@pytest.fixture
def term(server):
    with Term(chat_command(server, "--name", "c")) as opened:
        opened.ready()
        yield opened


@pytest.fixture
def gate():
    """Holds a reply back until it is set."""
    event = threading.Event()
    yield event
    event.set()
