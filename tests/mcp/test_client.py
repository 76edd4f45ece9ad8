import json
import os
import signal
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

import pytest

from gptcompact.errors import Failure
from gptcompact.events import Refusal
from tests.support import mcp_server
from tests.support.driven import wait_for
from tests.support.product import chat, configure, start
from tests.support.samples import picture
from tests.support.server import call
from tests.support.talk import talk

KEY = "sk-0123456789abcdefghij"


def toy(*quirks, **fields):
    return {"command": sys.executable, "args": ["-S", mcp_server.__file__, *quirks], **fields}


def config_file(**servers):
    Path("servers.json").write_text(json.dumps({"mcpServers": servers}))
    return "servers.json"


@contextmanager
def using(server, *quirks, yes=True, **fields):
    with talk(server, yes=yes, mcp_servers={"toy": toy(*quirks, **fields)}) as user:
        yield user


def run_tool(user, name, **arguments):
    return user.use("mcp_call", tool=f"toy/{name}", arguments=arguments)


def heard(method):
    messages = map(json.loads, Path("heard").read_text().splitlines())
    return [message for message in messages if message["method"] == method]


def survivors():
    pids = ",".join(Path("pids").read_text().split())
    states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
    return [state for state in states.stdout.split() if not state.startswith("Z")]


def test_a_real_server(server):
    servers = {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}}
    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    with talk(server, allow=["mcp:time"], mcp_servers=servers) as user:
        found = user.use("mcp_find", query="convert between timezones").content
        result = user.use("mcp_call", tool="time/convert_time", arguments=arguments)
    assert found.startswith("time/convert_time") and '"target_timezone"' in found
    assert "T21:00:00+09:00" in result.content and not result.failed


def test_an_unused_server_is_not_started_and_the_sdk_is_not_loaded(server):
    traced = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = chat(server, "--mcp-config", config_file(toy=toy()), "Hi", env=traced)
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "gptcompact.mcp" in loaded and not {"mcp", "mcp_types"} & loaded
    assert not Path("pids").exists()


def test_servers_cost_few_tokens_and_none_cost_none(server):
    for count in (0, 8):
        with talk(server, mcp_servers={f"server{n}": toy() for n in range(count)}) as user:
            user.enter("Hi")
    without, with_eight = server.requests
    assert b"mcp" not in without.prompt.replace(os.fsencode(Path.cwd()), b"").lower()
    assert b"server7" in with_eight.prompt and with_eight.tokens - without.tokens < 250


@pytest.mark.parametrize(("quirk", "protocol"), [("old", "2024-11-05"), ("modern", "2026-07-28")])
def test_finding_and_calling_in_either_era_keeps_the_cache(server, quirk, protocol):
    with using(server, quirk) as user:
        found = user.use("mcp_find", query="weather forecasts").content
        assert run_tool(user, "echo", text="héllo").content == "héllo"
        assert f"ready  9 tools, protocol {protocol}" in user.enter("/mcp")
    assert found.startswith("toy/getWeatherForecast: On the last page.")
    assert "toy/echo" in found and "Repeat a text" not in found
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later.prompt.startswith(earlier.prompt)


def test_lists_and_mistakes_lead_the_model_to_the_tool(server):
    with using(server) as user:
        assert "toy/echo: Repeat a text." in (listed := user.use("mcp_find").content)
        assert "Be gentle." in listed
        assert "No tool matches" in user.use("mcp_find", query="zebra").content
        assert "The servers: toy" in user.use("mcp_find", server="other").content
        assert "SERVER/TOOL" in user.use("mcp_call", tool="echo").content
        assert "Did you mean toy/echo?" in run_tool(user, "Echo", text="x").content
        assert '"required":["text"]' in run_tool(user, "echo").content
    assert not heard("tools/call")


def test_malformed_tools_harm_no_other_and_can_be_called(server):
    with using(server) as user:
        for name in ("bare", mcp_server.TOOLS[6]["name"]):
            assert run_tool(user, name).content == name


def test_a_call_needs_approval_whatever_the_server_hints(server):
    questions, answers = [], [Refusal(), "always"]

    def ask(question):
        questions.append(question)
        return answers.pop(0)

    with talk(server, ask, mcp_servers={"toy": toy()}, allow=["mcp:other"]) as user:
        assert run_tool(user, "echo", text="one").failed and not heard("tools/call")
        assert [run_tool(user, "echo", text=text).content for text in "ab"] == ["a", "b"]
    assert len(questions) == 2 and questions[0].scope == "mcp:toy"
    assert "toy/echo" in questions[0].detail and '"one"' in questions[0].detail


def test_a_hook_can_stop_a_call(server, home):
    guard = "grep -q toy/crash && echo never >&2 && exit 2; exit 0"
    configure(home, f'[[hooks]]\nevent = "pre_tool_use"\ncommand = "{guard}"\n')
    with using(server) as user:
        assert "never" in run_tool(user, "crash").content
        assert run_tool(user, "echo", text="fine").content == "fine"
    assert len(heard("tools/call")) == 1


def test_no_tools_withholds_the_servers(server):
    with talk(server, tools=False, mcp_servers={"toy": toy()}) as user:
        user.enter("Hi")
    assert not [name for name in server.requests[0].tools if name.startswith("mcp")]


def test_a_server_gets_only_the_variables_that_it_is_given(server, monkeypatch):
    for name, value in {
        "OPENAI_API_KEY": KEY,
        "PRIVATE": "a",
        "PLACE": "Oslo",
        "TZ": "CET",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_COPY", KEY)
    given = {"CITY": "in ${PLACE}", "MODE": "${UNSET:-calm}", "PRICE": "$5 $(date)"}
    with using(server, env=given) as user:
        seen = json.loads(run_tool(user, "environment").content)
    assert [seen[name] for name in (*given, "TZ")] == ["in Oslo", "calm", "$5 $(date)", "CET"]
    assert not {"OPENAI_API_KEY", "PRIVATE", "PLACE", "XDG_COPY"} & seen.keys()


def test_every_kind_of_content(server):
    image = {"type": "image", "mimeType": "image/gif", "data": b64encode(picture()).decode()}
    content = [
        {"type": "text", "text": "Look:"},
        image,
        image | {"data": "bm8gaW1hZ2U="},
        {"type": "audio", "mimeType": "audio/wav", "data": ""},
        {"type": "resource_link", "name": "notes", "uri": "file:///notes"},
        {"type": "resource", "resource": {"uri": "memo://1", "text": "Buy milk."}},
    ]
    with using(server, "modern") as user:
        result = run_tool(user, "reply", content=content, structuredContent={"twice": 1})
        assert [m for m in server.requests[-1].messages if m.get("images")]
        assert run_tool(user, "reply", content=[], structuredContent={"n": 1}).content == '{"n": 1}'
        assert len(run_tool(user, "reply", content=[image] * 9).images) == 5
    assert [url[:14] for url in result.images] == ["data:image/png"]
    for part in ("Look:", "cannot be shown", "audio", "file:///notes", "Buy milk."):
        assert part in result.content
    assert "twice" not in result.content


def test_errors_reach_the_model_and_the_server_lives_on(server):
    with using(server) as user:
        results = {
            "No.": run_tool(user, "reply", content=[{"type": "text", "text": "No."}], isError=True),
            "Not on a Tuesday.": run_tool(user, "refuse"),
            "malformed": run_tool(user, "reply", content="nonsense"),
        }
    assert all(result.failed and text in result.content for text, result in results.items())
    assert len(Path("pids").read_text().split()) == 1


def test_a_long_result_is_shortened_and_can_be_recalled(server):
    lines = "".join(f"line {n} of the report\n" for n in range(3000))
    content = [{"type": "text", "text": lines}]
    with using(server) as user:
        result = run_tool(user, "reply", content=content)
        recalled = user.use("recall", id=result.id, offset=1500).content
    assert result.blob and len(result.content) < len(lines)
    assert "line 1500 of" in recalled


def test_a_call_past_its_time_is_cancelled_and_not_sent_again(server):
    with using(server, timeout=1) as user:
        assert "No answer within 1 s" in run_tool(user, "hang").content
        assert run_tool(user, "echo", text="alive").content == "alive"
    assert len(heard("tools/call")) == 2 and heard("notifications/cancelled")


def test_a_server_that_dies_is_shown_as_dead_and_started_anew_on_use(server):
    with using(server, "parent") as user:
        assert "The disk is on fire. [exit 1]" in run_tool(user, "crash").content
        assert "toy  dead" in user.enter("/mcp")
        assert "started anew" in run_tool(user, "echo", text="x").content
        os.kill(int(Path("pids").read_text().split()[-2]), signal.SIGKILL)
        wait_for(lambda: not survivors())
        assert "toy  dead" in user.enter("/mcp")
        assert "toy  ready" in user.enter("/mcp restart toy")
        assert "Repeat a text." in user.enter("/mcp toy")
        with pytest.raises(Failure, match="no server typo"):
            user.enter("/mcp typo")


def test_broken_servers_hide_no_other(server, monkeypatch):
    monkeypatch.setattr("gptcompact.mcp.connection.LEAST_START_SECONDS", 0)
    servers = {
        "missing": {"command": "no-such-program"},
        "unset": toy(env={"TOKEN": "${NOT_SET}"}),
        "lost": toy(cwd="nowhere"),
        "mute": toy("mute", timeout=0.3),
        "toy": toy(),
    }
    with talk(server, mcp_servers=servers) as user:
        found = user.use("mcp_find", query="echo")
    assert not found.failed
    for part in (
        "toy/echo:",
        "no program no-such-program",
        "${NOT_SET}",
        "nowhere",
        "not start within 0.3 s",
    ):
        assert part in found.content


def test_a_search_does_not_wait_out_a_server_that_hangs(server, monkeypatch):
    monkeypatch.setattr("gptcompact.mcp.servers.SURVEY_SECONDS", 0.3)
    with using(server, "mute") as user:
        assert "has not answered yet" in user.use("mcp_find").content
        wait_for(Path("pids").exists)
    wait_for(lambda: not survivors())


def test_a_servers_children_end_with_the_session(server):
    with using(server, "parent") as user:
        user.enter("/mcp")
        assert len(survivors()) == 2
    wait_for(lambda: not survivors())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_an_interrupted_or_killed_run(server, number):
    server.queue(call("mcp_call", tool="toy/hang"))
    servers = config_file(toy=toy("stubborn", "parent", "banner"))
    with start(server, "--mcp-config", servers, "-y", "Go") as process:
        wait_for(lambda: Path("heard").exists() and heard("tools/call"))
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not survivors())
