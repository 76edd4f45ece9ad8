"""`gptcompact.Chat`, as a host program uses it."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gptcompact import Chat, Failure, LimitReached, UsageFailure
from gptcompact.events import Compaction, Refusal
from gptcompact.tools.registry import Tool, spec
from tests.support import product
from tests.support.places import DOCS
from tests.support.server import DEFAULT_TEXT, Reply, Server, call, error

PAGE = (DOCS / "python.md").read_text()
TRIP, HOSTS, HAIKU = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
TOUCH = call("shell", command="touch made")


@pytest.fixture(autouse=True)
def default_model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("GPTCOMPACT_MODEL", server.model)


def test_the_example_of_a_conversation(server, capsys):
    server.queue("Lovely.", "In Porto.")
    exec(TRIP, {})
    assert capsys.readouterr() == ("In Porto.\n", "")
    product.chat(server, "--name", "trip", "And then?")
    assert "by train only" in server.requests[-1].messages[1]["content"]


def test_the_example_of_a_schema(server, capsys, home):
    server.queue('["db1"]')
    exec(HOSTS, {})
    assert capsys.readouterr().out == "['db1']\n" and not home.exists()
    assert b"disk full" in server.requests[0].raw


def test_the_example_of_events_and_approval(server, capsys):
    server.queue(TOUCH, call("write", path="haiku.txt", content="Rails hum.\n"), "Written.")
    exec(HAIKU, {})
    assert capsys.readouterr().out.endswith("[write haiku.txt]\nWritten.")
    assert [path.name for path in Path().iterdir()] == ["haiku.txt"]


@pytest.mark.parametrize(
    ("given", "runs"),
    [
        ({}, False),
        ({"approve": lambda question: None}, False),
        ({"approve": lambda question: "no"}, False),
        ({"approve": lambda question: Refusal("Not today.")}, False),
        ({"yes": "no"}, False),
        ({"approve": lambda question: True}, True),
        ({"yes": True}, True),
    ],
)
def test_a_command_runs_only_with_consent_and_in_cwd(server, given, runs):
    Path("project").mkdir()
    server.queue(TOUCH)
    with Chat(cwd="project", **given) as chat:
        chat.ask("Go.")
    assert Path("project/made").exists() == runs


def test_a_prompt_is_only_text(server):
    Path("a.txt").write_text("private")
    texts = ["/compact", "!touch made", "See @a.txt"]
    with Chat() as chat:
        for text in texts:
            chat.ask(text)
    assert [m["content"] for m in server.requests[-1].messages[1::2]] == texts


def test_a_result_has_the_fields_of_the_json_event_and_the_figures_of_one_call(server):
    event = product.chat(server, "--json", "Hi.").events[-1]
    with Chat(name="n", max_steps=1) as chat:
        chat.ask("Hi.")
        result = chat.ask("Again.")
    assert {"type", *vars(result)} == set(event)
    assert (result.text, result.steps, result.conversation) == (DEFAULT_TEXT, 1, "n")
    assert result.usage["input"] == server.requests[-1].tokens


def test_a_failure_is_raised_and_the_conversation_goes_on(server):
    server.queue(error(400, "No such luck."), Reply("Half", finish="length"))
    with Chat() as chat:
        with pytest.raises(Failure, match="No such luck"):
            chat.ask("Hi.")
        assert (chat.result.status, chat.result.exit_code) == ("failed", 1)
        with pytest.raises(LimitReached):
            chat.ask("Hi.")
        assert (chat.result.status, chat.result.text) == ("incomplete", "")
        assert chat.ask("Go on.").text == DEFAULT_TEXT


def test_it_compacts_and_runs_hooks_and_commands(home):
    product.configure(home, '[[hooks]]\nevent = "after_compaction"\ncommand = "touch hooked"')
    events = []
    with Server(4000) as small, Chat(base_url=small.url, on_event=events.append) as chat:
        assert "Pinned" in chat.command("/pin The gate code is 4417.")
        results = [chat.ask(product.prose(turn, 300)) for turn in range(12)]
    compactions = sum(isinstance(event, Compaction) for event in events)
    assert compactions == sum(result.compactions for result in results) > 0
    assert Path("hooked").exists() and b"4417" in small.requests[-1].raw and not small.violations


def test_a_plugin_adds_a_tool(server):
    def register(registries):
        registries.add_tool(Tool(spec("weather", "The weather.", {}), lambda use: "Drizzle."))

    server.queue(call("weather"))
    Chat(plugins=[register]).ask("Weather?")
    assert server.requests[-1].messages[-1]["content"] == "Drizzle."


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (lambda: Chat(modle="x"), "Did you mean model?"),
        (lambda: Chat(allow="edit"), "allow: it must be a list"),
        (lambda: Chat(cwd="missing"), "not a directory"),
        (lambda: Chat().ask(" "), "empty"),
        (lambda: Chat().command("hello"), "not a command"),
    ],
)
def test_wrong_use_is_named(server, use, said):
    with pytest.raises(UsageFailure, match=said):
        use()
    assert not server.count


def test_a_name_is_free_again_once_closed_dropped_or_failed(server):
    Chat(name="n").ask("Dropped.")
    with pytest.raises(UsageFailure) as kept:  # Its traceback keeps the frames alive.
        Chat(name="n", base_url="not an address")
    with Chat(name="n") as chat, pytest.raises(Failure, match="open in another"):
        Chat(name="n")
    with pytest.raises(UsageFailure, match="closed"):
        chat.ask("Hi.")
    assert Chat(name="n").ask("Again.").conversation == "n" and kept


def test_threads_may_ask_but_one_at_a_time(server):
    def intrude(request):
        with pytest.raises(UsageFailure, match="middle of a turn"):
            chat.ask("Me too.")
        return "Alone."

    server.queue(TOUCH, intrude)
    with Chat(yes=True) as chat, ThreadPoolExecutor(1) as pool:
        assert pool.submit(chat.ask, "Go.").result().text == "Alone."


HOST = """
import gc, json, logging, os, signal, sys

def state():
    return [
        gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval(),
        [signal.getsignal(number) for number in signal.Signals], dict(os.environ), os.getcwd(),
        [finder for finder in sys.meta_path if "gptcompact" in repr(finder)],
        sys.stdout, sys.excepthook, list(logging.root.handlers), logging.root.level,
    ]

before, changed = state(), []
import gptcompact
chat = gptcompact.Chat(yes=True, on_event=lambda event: changed.append(state() != before))
chat.ask("Go.")
chat.command("/compact")
import openai.types
print(json.dumps([any(changed) or state() != before, "Model" in vars(openai.types)]))
"""


def test_the_host_program_is_left_as_it_was_and_its_exit_closes_the_chat(server, home):
    product.configure(home, '[[hooks]]\nevent = "session_end"\ncommand = "touch ended"')
    server.queue(TOUCH)
    done = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert (done.stderr, json.loads(done.stdout)) == ("", [False, True])
    assert Path("made").exists() and Path("ended").exists()
