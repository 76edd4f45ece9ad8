"""Stored conversations: forks, undo, locks, damage, and the commands on them."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.places import DATA
from tests.support.product import (
    COMMAND,
    chat,
    configure,
    exported,
    logs,
    prose,
    run,
    script,
    start,
)
from tests.support.server import Reply, Server, call, error
from tests.support.talk import talk

TURNS = [f"Turn {n}: {prose(n, 200)}" for n in range(6)]


def prompts(name="c"):
    return [message["content"] for message in exported(name) if message["role"] == "user"]


def test_a_fork_stands_alone(server):
    script(server, [*TURNS, "/compact rules", "/fork b", "only in b"])
    script(server, ["only in c"])
    assert prompts("c") == [*TURNS, "only in c"]
    assert script(server, ["/tree"], name="b").out.startswith(
        "c (1 compaction)\n└─ b (1 compaction) ←"
    )
    run("rm", "c")
    assert prompts("b") == [*TURNS, "only in b"]
    assert "exists already" in script(server, ["/fork b"], name="d", expect=1).err


def test_a_fork_as_of_a_message_keeps_its_tool_results(server):
    server.queue("Ok.", call("todo", items=["a"]))
    done = script(server, ["one", "two", *TURNS, "/compact rules"], "--json")
    calling = done.of_type("reply")[1]["id"]
    script(server, [f"/fork b --at {calling}", "three"])
    assert [m["role"] for m in exported("b")][-4:] == ["assistant", "tool", "user", "assistant"]
    assert prompts("b") == ["one", "two", "three"]
    assert "No message" in script(server, ["/fork --at 99.1"], expect=1).err


def test_a_fork_as_of_a_prompt_keeps_what_came_with_it(server):
    with talk(server, name="c") as user:
        user.enter("Sum it up.", material="The piped minutes.")
        prompt = next(m for m in user.session.conversation.messages if m.is_prompt)
        user.enter(f"/fork b --at {prompt.id}")
        user.enter("In French, please.")
    assert [m["role"] for m in server.requests[-1].messages] == ["system", "user"]
    assert "The piped minutes." in server.requests[-1].text


def test_undone_turns_stay_on_disk_and_out_of_reach(server, home):
    done = script(
        server,
        [*TURNS, "mention aardvarks", "/compact rules", "/pin hats", "/undo", "go"],
        "--json",
    )
    assert "aardvarks" not in server.requests[-1].text and "hats" in server.requests[-1].text
    assert prompts() == [*TURNS, "hats", "go"]
    assert run("search", "aardvarks").out == ""
    script(server, [f"/recall {done.of_type('reply')[-2]['id']}"], expect=1)
    assert b"aardvarks" in logs(home)[0].read_bytes()


def test_retry_sends_the_same_request(server):
    server.queue("Poor.", "Better.")
    chat(server, "--name", "c", "explain", stdin="material")
    script(server, ["/retry"])
    assert server.requests[0].messages == server.requests[1].messages
    assert [m["content"] for m in exported()[1:]] == ["explain", "material", "Better."]
    assert "no turn" in script(server, ["/undo", "/undo"], expect=1).err


def test_new_and_resume(server):
    done = script(
        server, ["one", "/new d", "two", "/new", "Plan a picnic", "/resume c", "three", "/resume"]
    )
    assert (prompts("c"), prompts("d"), prompts("plan-picnic")) == (
        ["one", "three"],
        ["two"],
        ["Plan a picnic"],
    )
    assert "plan-picnic" in done.out
    assert "Did you mean plan-picnic?" in script(server, ["/resume plan-picnik"], expect=1).err


def test_a_switch_of_provider_takes_no_key_or_reasoning_along(server, home, monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_API_KEY", "first-key-1234")
    monkeypatch.setenv("OTHER_KEY", "second-key-1234")
    server.queue(Reply(reasoning="private thought", calls=[("todo", {"items": []})]))
    with Server() as other:
        configure(
            home,
            f'[providers.other]\nbase_url = "{other.url}"\n'
            'api_key_env = "OTHER_KEY"\napi = "responses"',
        )
        script(server, ["one", "/model other/big", "two", "/model bigger"])
        run("chat", "--name", "c", "three")
    assert [request.body["model"] for request in other.requests] == ["big", "bigger"]
    assert {request.headers["authorization"] for request in other.requests} == {
        "Bearer second-key-1234"
    }
    assert {request.headers["authorization"] for request in server.requests} == {
        "Bearer first-key-1234"
    }
    assert b"private thought" not in other.requests[0].raw and not other.violations


def test_a_second_writer_is_told_and_may_fork(server):
    first = start(server, "--name", "c", "--script", "-", stdin=subprocess.PIPE)
    first.stdin.write("one\n")
    first.stdin.flush()
    first.stdout.readline()
    assert "--fork" in chat(server, "--name", "c", "two", expect=1).err
    assert "another process" in run("rm", "c", expect=1).err
    chat(server, "--name", "c", "--fork", "two")
    assert prompts("c-fork") == ["one", "two"]
    first.kill()
    first.communicate()
    chat(server, "--name", "c", "three")
    assert prompts() == ["one", "three"]


def test_a_torn_last_line_loses_only_itself(server, home):
    script(server, ["one"])
    with logs(home)[0].open("ab") as file:
        file.write(b'{"type": "message", "role": "us')
    script(server, ["two"])
    assert prompts() == ["one", "two"]
    assert all(map(json.loads, logs(home)[0].read_bytes().splitlines()))


@pytest.mark.parametrize("line", [1, 3])
def test_damage_is_reported_and_never_overwritten(server, home, line):
    script(server, ["one"])
    [path] = logs(home)
    lines = path.read_bytes().split(b"\n")
    lines[line - 1] = b"{garbage"
    path.write_bytes(b"\n".join(lines))
    assert f"{path}, line {line}" in script(server, ["two"], expect=1).err
    assert path.read_bytes() == b"\n".join(lines) and logs(home) == [path]
    assert "c" in run("list").out


def test_files_are_private_and_lines_split_on_lf_only(server, home):
    text = "a\u2028b\x85c\rd"
    chat(server, "--name", "c", text)
    run("search", "a")
    assert prompts() == [text]
    assert all(path.stat().st_mode & 0o077 == 0 for path in [home, *home.rglob("*")])


def test_a_conversation_in_format_1_opens_whole(server, home):
    shutil.copytree(DATA / "format-1", home / "conversations" / "c")
    texts = [message["content"] for message in exported()[1:]]
    assert texts[0] == "Count to 3,000." and texts[2].split() == [str(n) for n in range(1, 3_001)]
    assert "A mistake." not in texts
    assert script(server, ["/pin", "/todo", "go"]).out.startswith("1. Hats on.\n[ ] count\n")


def test_list_status_and_search(server):
    script(server, ["The staging port is 8443.", *TURNS, "/compact rules"])
    [entry] = run("list", "--json").events
    assert (entry["name"], entry["compactions"], entry["cwd"]) == ("c", 1, str(Path.cwd()))
    [status] = run("status", "--json").events
    assert (status["name"], status["context_window"], status["compactions"]) == ("c", 128_000, 1)
    hit = run("search", "which staging ports", "--json", "--in", "c", "--limit", 1).events[0]
    assert (hit["conversation"], hit["text"]) == ("c", "The staging port is 8443.")
    assert "8443" in run("search", hit["id"], "--in", "c").out
    assert "no conversation named" in run("status", "nope", expect=1).err


def test_rm_removes_every_trace(server, home):
    script(server, ["xylophonist secrets"], name="doomed")
    script(server, ["something else"])
    assert "doomed" in run("search", "xylophonist").out
    run("rm", "doomed")
    left = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"xylophon" not in left and b"doomed" not in left
    assert "something else" in run("search", "something").out


def test_an_export_and_an_import_lose_nothing(server):
    server.queue(call("shell", command="seq 50000"), call("todo", items=["shear"]))
    script(
        server,
        ["/pin gone", "/pin Hats on.", "/unpin 1", *TURNS, "/compact rules"],
        "-y",
        "-s",
        "Be kind.",
    )
    assert (
        run("import", "-", "--name", "d", stdin=run("export", "c", "--format", "json").out).out
        == "d\n"
    )
    assert exported("d") == exported("c")
    assert script(server, ["/pin", "/todo", "go"], name="d").out.startswith(
        "1. Hats on.\n[ ] shear\n"
    )
    assert server.requests[-1].messages[0] == server.requests[0].messages[0]


def test_export_of_the_context_is_what_is_sent(server):
    script(server, [*TURNS, "/compact rules", "/export talk.md"])
    context = exported("c", "--context")
    script(server, ["go"])
    assert server.requests[-1].messages[:-1] == context
    assert all(turn in Path("talk.md").read_text() for turn in TURNS)
    assert "exists already" in script(server, ["/export talk.md"], expect=1).err


def test_an_import_larger_than_the_window_goes_on():
    items = [
        {"role": "system", "content": "Be an airline."},
        {"role": "user", "content": "Never rebook me."},
    ]
    for n in range(200):
        items += [
            {"role": "assistant", "content": prose(n, 100)},
            {"role": "user", "content": f"And {n}?"},
        ]
    name = run("import", "-", stdin=json.dumps(items[:-1])).out.strip()
    with Server(4_000) as server:
        chat(server, "--name", name, "go on")
    assert not server.violations and not server.overflows
    assert "Be an airline." in server.requests[-1].messages[0]["content"]
    assert "Never rebook me." in server.requests[-1].text
    assert exported(name)[1:-2] == items[1:-1]


def test_shell_completion_knows_the_conversations(server, monkeypatch):
    script(server, ["one"], name="picnic")
    assert "_GPTCOMPACT_COMPLETE" in run("completion", "bash").out
    for name, value in (
        ("_GPTCOMPACT_COMPLETE", "bash_complete"),
        ("COMP_WORDS", "gptcompact rm pi"),
        ("COMP_CWORD", "2"),
    ):
        monkeypatch.setenv(name, value)
    assert run().out == "plain,picnic\n"


def test_bash_completes_a_name_with_a_space_as_one_word(server, tmp_path):
    script(server, ["one"], name="api notes")
    (tmp_path / "g").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "g").chmod(0o700)
    lines = f"""{run("completion", "bash").out}
        COMP_WORDS=(gptcompact rm ap) COMP_CWORD=2; _gptcompact_completion ../g
        eval "set -- $COMPREPLY"; echo "$# $1"
    """
    assert subprocess.run(["bash", "-c", lines], capture_output=True).stdout == b"1 api notes\n"


def test_a_retry_that_is_refused_takes_nothing_back(server):
    script(server, ["one", "two"])
    script(server, ["/retry"], "--context-window", 400, expect=1)
    assert prompts() == ["one", "two"]


def test_a_new_conversation_has_only_this_runs_instructions(server):
    script(server, ["one"], "-s", "Be an airline.")
    script(server, ["/new", "two"])
    assert "airline" not in server.requests[-1].text
    script(server, ["/new", "three"], "-s", "Be a bank.")
    assert "Be a bank." in server.requests[-1].text


def test_an_import_of_many_leaves_the_latest_conversation_alone(server):
    script(server, ["one"])
    message = {"author": {"role": "user"}, "content": {"parts": ["Hello."]}}
    old = {"title": "Old", "update_time": 10**9, "mapping": {"a": {"message": message}}}
    run("import", "-", stdin=json.dumps([old, old | {"update_time": None}]))
    assert run("status", "--json").events[0]["name"] == "c"
    assert run("list", "--json").events[-1]["updated"].startswith("2001-")


def test_the_parts_of_the_context_add_up(server):
    server.queue(Reply("So.", usage=900))
    data = script(server, [prose(1, 800), "/status"], "--json").of_type("output")[0]["data"]
    assert abs(sum(data["parts"].values()) - data["tokens"]) <= 2


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Why can't I connect to S3?", "cant-connect-s3"),
        ("fix k8s utf-8 bug", "fix-k8s-utf-8-bug"),
        ("use token ghp_a1b2c3 or 7f3a9c21d4 now", "use-token-now"),
        ("नमस्ते, मुझे पायथन सीखना है", "नमस्ते-मुझे-पायथन-सीखना"),
        ("请帮我写一个用于解析日志文件并统计错误数量的脚本", "请帮我写一个用于解析日志文件并统"),
    ],
)
def test_a_name_comes_from_the_first_words(server, prompt, name):
    assert chat(server, "--json", prompt).events[-1]["conversation"] == name


def test_an_import_stores_no_key_and_an_export_prints_no_control_code(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "gsk-0123456789")
    run(
        "import",
        "-",
        "--name",
        "c",
        stdin=json.dumps([{"role": "user", "content": "gsk-0123456789 \x9b"}]),
    )
    assert prompts() == ["[redacted] \x9b"]
    assert run("export", "c", "--format", "json").out.isascii()


def test_a_prompt_that_failed_is_not_doubled_by_running_it_again(server):
    server.queue(error(400, "No."))
    chat(server, "--name", "c", "explain", stdin="this", expect=1)
    chat(server, "--name", "c", "explain", stdin="this")
    assert server.requests[1].messages == server.requests[0].messages
