"""The tools, as a model uses them."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.driven import is_running, wait_for
from tests.support.product import chat, configure, exported, script, start
from tests.support.server import Reply, call

KEY = "sk-test-0123456789abcdef"


def result_of(server, *calls, flags=("-y",), **options):
    server.queue(*calls)
    chat(server, "--name", "c", *flags, "go", **options)
    return server.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize(
    "risky",
    [
        call("shell", command="echo hidden > made"),
        call("write", path="made", content="x"),
        call("edit", path="plain.txt", old="plain", new="x"),
        call("edit", path="../outside.txt", old="absent", new="x"),
        call("read", path="../outside.txt"),
        call("read", path="link"),
        call("read", path=".ENV.local"),
        call("read", path="deploy"),
    ],
)
def test_without_a_terminal_or_yes_risky_calls_are_refused(server, risky):
    Path("../outside.txt").write_text("hidden")
    Path("link").symlink_to("../outside.txt")
    Path(".ENV.local").write_text("hidden")
    Path("deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nhidden")
    Path("plain.txt").write_text("plain")
    assert result_of(server, risky, flags=()).startswith("Refused")
    assert not Path("made").exists() and Path("plain.txt").read_text() == "plain"


def test_reading_the_project_needs_no_approval(server):
    Path(".env.example").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\nfour")
    text = result_of(server, call("read", path=".env.example", offset=2, limit="2"), flags=())
    assert text == "2\ttwo\n3\tthree\n[The file goes on: read with offset=4]"


def test_no_tools_offers_none_that_touch_the_machine(server):
    text = result_of(server, call("shell", command="touch made"), flags=("--no-tools", "-y"))
    assert server.requests[0].tools == ["recall", "todo", "complete"]
    assert "no tool 'shell'" in text and not Path("made").exists()


def test_an_edit_leaves_the_other_bytes_alone(server):
    path = Path("odd.txt")
    path.write_bytes(b"\xef\xbb\xbfcaf\xe9\r\none\r\ntwo\r\nend")
    path.chmod(0o751)
    result_of(server, call("edit", path="odd.txt", old="one\ntwo", new="1\n2\n3"))
    assert path.read_bytes() == b"\xef\xbb\xbfcaf\xe9\r\n1\r\n2\r\n3\r\nend"
    assert path.stat().st_mode & 0o777 == 0o751


def test_write_makes_folders(server):
    result_of(server, call("write", path="a/b.txt", content="é\n"))
    assert Path("a/b.txt").read_bytes() == "é\n".encode()


def test_bad_calls_are_errors_that_the_model_can_read(server):
    Path("twice").write_text("a a")
    Path("image").write_bytes(b"\0\1")
    os.mkfifo("pipe")
    cases = [
        ("edit", {"path": "twice", "old": "a", "new": "b"}, "2 times"),
        ("read", {"path": "absent"}, "does not exist"),
        ("read", {"path": "image"}, "binary"),
        ("read", {"path": "pipe"}, "not a regular file"),
        ("read", {"path": "a\0b"}, "null"),
        ("shell", {}, "Missing argument: command"),
        ("shell", {"command": 7}, "type string"),
        ("shell", '{"command": "ls', "not valid JSON"),
        ("todo", {"items": [{"text": "a", "status": "soon"}]}, "in_progress"),
        ("recall", {"id": "9.9"}, "No message"),
    ]
    result_of(server, Reply(calls=[case[:2] for case in cases]))
    for message, case in zip(server.requests[-1].messages[-len(cases) :], cases, strict=True):
        assert case[2] in message["content"]


def test_a_command_has_no_stdin_and_no_terminal(server):
    command = "cat; (: </dev/tty) 2>/dev/null || echo no-terminal; $EDITOR x; exit 3"
    assert result_of(server, call("shell", command=command)) == "no-terminal\n[exit 3]"


def test_a_command_that_never_ends_is_killed_with_its_children(server, home):
    configure(home, "shell_timeout = 1")
    text = result_of(server, call("shell", command="sleep 300 & echo $!; wait"))
    assert text.endswith("[killed after 1 s]")
    wait_for(lambda: not is_running(int(text.split()[0])))


def test_keys_stay_out_of_tools_requests_and_logs(server, home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv("ALIAS", f"Bearer {KEY}")
    Path("notes").write_text(f"the key is {KEY}\n")
    server.queue(call("shell", command="env > env.txt; cat notes; seq 100000; cat notes"))
    script(server, [f"use {KEY}", f"/pin {KEY}", "/recall key"], "-y")
    assert KEY not in Path("env.txt").read_text()
    assert "the key is [redacted]" in server.requests[-1].text
    assert not any(KEY.encode() in request.raw for request in server.requests)
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_large_output_is_shortened_and_kept_whole(server):
    command = "seq 400000; echo ERROR: disk on fi''re; seq 400000"
    text = result_of(server, call("shell", command=command))
    assert len(text) < 80_000 and "ERROR: disk on fire" in text
    whole = next(m["content"] for m in exported() if m["role"] == "tool")
    numbers = "".join(f"{n}\n" for n in range(1, 400_001))
    assert whole == f"{numbers}ERROR: disk on fire\n{numbers}"
    hit = result_of(server, call("recall", query="disk on fire"))
    message_id = hit[1:].partition("]")[0]
    assert message_id in text
    page = result_of(server, call("recall", id=message_id, offset=250_000))
    assert page.startswith("250000\n250001\n") and "offset=" in page


def test_what_is_stored_of_one_output_is_capped(server):
    text = result_of(server, call("shell", command="echo first; yes | head -c 60000000; echo last"))
    assert text.startswith("first") and "last" in text[-300:]
    whole = next(m["content"] for m in exported() if m["role"] == "tool")
    assert 16 << 20 <= len(whole) <= (16 << 20) + 100 and "bytes were not stored" in whole


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_during_the_second_of_three_calls(server, sent):
    commands = ["echo one; echo 1 >> ran", "echo two; echo $$ > pid; sleep 20", "echo 3 >> ran"]
    server.queue(Reply(calls=[("shell", {"command": command}) for command in commands]))
    process = start(server, "--name", "c", "-y", "go")
    wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
    process.send_signal(sent)
    process.wait()
    pid = int(Path("pid").read_text())
    wait_for(lambda: not is_running(pid))
    assert len(server.requests) == 1
    chat(server, "--name", "c", "-y", "again")
    first, second, third = (
        m["content"] for m in server.requests[-1].messages if m["role"] == "tool"
    )
    assert first == "one\n" and "Interrupted" in second and "Not run" in third
    assert Path("ran").read_text() == "1\n"
