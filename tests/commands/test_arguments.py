"""What a command makes of the words after its name."""

from contextlib import suppress

import pytest

from gptcompact.errors import Failure
from tests.support.server import Reply
from tests.support.talk import talk

ODD = [
    "=",
    "--context-window",
    "--at=",
    "a\0b",
    "9" * 5000,
    "stop " + "9" * 5000,
    "drop ²",
    "\udcff",
]


@pytest.mark.parametrize("rest", ODD, ids=range(len(ODD)))
def test_odd_arguments_get_a_plain_error_at_worst(server, rest):
    with talk(server) as chat:
        chat.enter("Hello.")
        for name in chat.commands:
            with suppress(Failure, OSError):
                chat.enter(f"{name} {rest}")
        assert chat.enter("/status")


def test_pin_last_takes_an_answer_that_was_given_to_complete(server):
    server.queue("An older answer.", Reply(calls=[("complete", {"summary": "Port 8123 it is."})]))
    with talk(server) as chat:
        chat.enter("One.")
        chat.enter("Two.")
        chat.enter("/pin last")
        assert chat.enter("/pin") == "1. Port 8123 it is."
