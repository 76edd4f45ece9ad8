"""A `pre_tool_use` hook can rewrite a call, or have the user asked."""

import json
import shlex
from pathlib import Path

import pytest

from gptcompact.events import Refusal
from tests.support.product import configure
from tests.support.talk import talk


def answering(**fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': fields}))}"


def install(home, *commands):
    table = '[[hooks]]\nevent = "pre_tool_use"\ncommand = {}\n'
    configure(home, "".join(table.format(json.dumps(command)) for command in commands))


def test_the_rewritten_call_is_guarded_approved_and_run(server, home):
    install(home, answering(updatedInput={"command": "touch new"}), "cat > heard")
    asked = []
    with talk(server, lambda question: asked.append(question.detail) or "yes") as chat:
        assert "touch new" in chat.use("Bash", cmd="touch old").content
    heard = json.loads(Path("heard").read_text())
    assert (heard["tool_name"], heard["tool_input"]) == ("shell", {"command": "touch new"})
    assert asked == ["touch new"] and Path("new").exists() and not Path("old").exists()


@pytest.mark.parametrize("arguments", ["touch new", {"command": "touch old", "cwd": "x"}])
def test_a_senseless_rewrite_stops_the_call(server, home, arguments):
    install(home, answering(updated_input=arguments))
    with talk(server, yes=True) as chat:
        assert chat.use("shell", command="touch old").failed and not Path("old").exists()


@pytest.mark.parametrize("more", [{}, {"updated_input": {"command": "touch a"}}])
@pytest.mark.parametrize(("allow", "answer"), [(["shell:touch"], Refusal()), ([], "yes")])
def test_ask_asks_once_whatever_is_allowed(server, home, more, allow, answer):
    install(home, answering(permissionDecision="ask", permissionDecisionReason="Risky", **more))
    asked = []
    with talk(server, lambda question: asked.append(question) or answer, allow=allow) as chat:
        chat.use("shell", command="touch a")
    assert [(q.detail, "Risky" in q.title) for q in asked] == [("touch a", True)]
    assert Path("a").exists() == (answer == "yes")
