"""`--max-cost` holds for requests that run side by side, as a summary does beside a step."""

from dataclasses import replace

import pytest

from gptcompact.errors import LimitReached
from gptcompact.providers import Request
from tests.support.bench import HELLO
from tests.support.server import Reply
from tests.support.talk import talk

COSTS_A_DOLLAR = Reply("Hi.", usage={"prompt_tokens": 9, "completion_tokens": 1, "cost": 1.0})


def test_a_request_on_its_way_counts_towards_the_limit(server):
    server.respond = lambda request: COSTS_A_DOLLAR
    with talk(server) as chat:
        session, refusals = chat.session, []
        settings = replace(session.settings, max_cost=2.5)

        def ask(emit=lambda event: None):
            session.ledger.request(settings, session.model, Request(HELLO), "chat", emit)

        def ask_meanwhile(event):
            with pytest.raises(LimitReached) as refusal:
                ask()
            refusals.append(refusal)

        ask()
        ask(ask_meanwhile)
    assert refusals and server.count == 2
