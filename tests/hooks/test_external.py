"""External hooks, and plugins as the docs show them."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.places import DOCS
from tests.support.plugin import install
from tests.support.product import chat, configure, is_summary_request, logs, prose, script
from tests.support.server import Server, call

TURNS = [f"Turn {n}: {prose(n, 150)}" for n in range(30)]


@pytest.fixture
def small():
    with Server(
        4_000, respond=lambda r: "The model's." if is_summary_request(r) else "Ok."
    ) as server:
        yield server
    assert not server.violations


def hooks(home, **commands):
    tables = (
        f'[[hooks]]\nevent = "{event}"\ncommand = {json.dumps(command)}\ntimeout = 2\n'
        for event, command in commands.items()
    )
    configure(home, "".join(tables))


def answer(**fields):
    return "echo " + shlex.quote(json.dumps({"hook_specific_output": fields}))


def test_every_event_gets_its_fields(small, home):
    events = [
        "pre_tool_use",
        "turn_end",
        "pre_compact",
        "before_compaction",
        "after_compaction",
        "session_end",
    ]
    hooks(home, **dict.fromkeys(events, "cat >> seen; echo >> seen"))
    small.queue(call("todo", items=["a"]))
    script(small, [*TURNS[:5], "/compact"])
    seen = {e["hook_event_name"]: e for e in map(json.loads, Path("seen").read_text().splitlines())}
    assert list(seen) == events
    for event in seen.values():
        assert (event["session_id"], event["cwd"]) == ("c", str(Path.cwd()))
        assert Path(event["transcript_path"]) in logs(home)
    assert (seen["pre_tool_use"]["tool_name"], seen["pre_tool_use"]["tool_input"]) == (
        "todo",
        {"items": ["a"]},
    )
    assert (seen["pre_compact"]["source"], seen["pre_compact"]["context_limit"]) == (
        "manual",
        4_000,
    )
    after = seen["after_compaction"]
    assert (after["compaction_reason"], after["summary"]) == ("manual", "The model's.")
    assert after["tokens_after"] < after["input_tokens"]


@pytest.mark.parametrize(
    "command", ["echo Mind the goats", answer(additional_context="Mind the goats")]
)
def test_pre_compact_adds_to_the_instruction(small, home, command):
    hooks(home, pre_compact=command)
    script(small, TURNS)
    asked = list(filter(is_summary_request, small.requests))
    assert asked and all("Mind the goats" in request.messages[-1]["content"] for request in asked)


def test_a_hook_may_write_the_summary(small, home):
    hooks(home, before_compaction=answer(summary="The hook's."))
    script(small, [*TURNS[:5], "/compact", "next"])
    assert "The hook's." in small.requests[-1].text
    assert not any(map(is_summary_request, small.requests))
    script(small, TURNS, name="automatic")
    assert (
        "The hook's." in small.requests[-1].text and "The model's." not in small.requests[-1].text
    )


@pytest.mark.parametrize("event", ["pre_compact", "before_compaction"])
def test_a_veto_is_shown_not_repeated_and_ends_in_a_clear_error(small, home, event):
    hooks(home, **{event: "echo x >> asked; echo Not on a Friday >&2; exit 2"})
    done = script(small, [f"Turn {n}: {prose(n, 40)}" for n in range(90)], expect=1)
    assert "Not on a Friday" in done.err and "vetoed" in done.err.splitlines()[-1]
    assert Path("asked").read_text() == "x\nx\n"
    assert len(logs(home)) == 1 and not small.overflows
    assert "Not on a Friday" in script(small, ["/compact"], expect=1).err


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sleep 60", "killed after 2 s"),
        ("exit 7", "exited with 7"),
        ("echo '{oops'", "broken"),
        (answer(summary=5), "not a string"),
    ],
)
def test_a_broken_hook_harms_nothing(small, home, command, said):
    hooks(home, before_compaction=command)
    done = script(small, [*TURNS[:5], "/compact", "next"])
    assert said in done.err and "The model's." in small.requests[-1].text


@pytest.mark.parametrize(
    "command",
    [
        "echo No >&2; exit 2",
        "exit 1",
        "sleep 60",
        "no-such-program",
        "echo '{oops'",
        answer(permission_decision="maybe"),
    ],
)
def test_a_call_passes_only_a_hook_that_succeeds(small, home, command):
    hooks(home, pre_tool_use=command)
    small.queue(call("write", path="made", content="x" * 200_000))
    small.window = 200_000
    chat(small, "-y", "go")
    assert "Blocked by a hook" in small.requests[-1].text and not Path("made").exists()


@pytest.mark.parametrize(
    "printed",
    [
        {"decision": "block", "reason": "Not today"},
        {"continue": False, "stop_reason": "Not today"},
        {"hookSpecificOutput": {"permissionDecision": "deny", "reason": "Not today"}},
    ],
)
def test_a_veto_in_json(small, home, printed):
    command = f"echo {shlex.quote(json.dumps(printed))}"
    hooks(home, pre_tool_use=command, before_compaction=command)
    small.queue(call("write", path="made", content="x"))
    done = script(small, [*TURNS[:5], "/compact"], "-y", expect=1)
    assert done.err.count("Not today") == 2
    assert len(logs(home)) == 1 and not Path("made").exists()


def test_the_documented_plugin(server, monkeypatch):
    install(
        monkeypatch,
        re.search(r"```python\n(.*?)```", (DOCS / "hooks.md").read_text(), re.DOTALL)[1],
    )
    server.queue(call("count_words", text="a b c"), call("shell", command="git push"))
    done = script(server, ["go", "/where", "/help"], "-y")
    counted, pushed = (m["content"] for m in server.requests[-1].messages if m["role"] == "tool")
    assert counted == "3" and pushed.startswith("Blocked by a hook")
    assert f"\n{Path.cwd()}\n" in done.out and "/where" in done.out


def test_a_plugin_that_breaks_is_reported_and_guards_stay_shut(server, monkeypatch):
    install(
        monkeypatch,
        "from gptcompact.points import PreToolUse\n"
        "def register(registries):\n"
        "    registries.hooks.add('plugin guard', PreToolUse, lambda *_: 1 / 0)\n"
        "    raise RuntimeError('half way')\n",
    )
    server.queue(call("shell", command="touch made"))
    done = chat(server, "-y", "go")
    assert "half way" in done.err and "ZeroDivisionError" in done.err
    assert not Path("made").exists()


@pytest.mark.parametrize(("body", "said"), [("1 / 0", "ZeroDivision"), ("'text'", "must return")])
def test_a_broken_command_is_one_error_and_a_tool_may_return_anything(
    server, monkeypatch, body, said
):
    install(
        monkeypatch,
        "from gptcompact.commands.registry import Command\n"
        "from gptcompact.tools.registry import Tool, spec\n"
        "def register(registries):\n"
        f"    registries.add_command(Command('/bad', '', '', lambda *_: {body}))\n"
        "    registries.add_tool(Tool(spec('answer', 'Answer.', {}), lambda use: 42))\n",
    )
    server.queue(call("answer"))
    error = script(server, ["go", "/bad"], "--json", expect=1).events[-1]["error"]
    assert "/bad" in error and said in error
    assert server.requests[-1].messages[-1]["content"] == "42"
