"""Prompts, pipes, scripts, streams and exit codes."""

import os
import signal
import subprocess
import time

import pytest

from tests.support.product import chat, configure, exported, run, script, start
from tests.support.server import DEFAULT_TEXT, Reply, Server, call, error


def last_user_text(server):
    return server.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_question_costs_one_request_and_prints_only_the_answer(server, api):
    done = chat(server, "--api", api, "hello")
    assert (done.out, done.err) == (DEFAULT_TEXT + "\n", "")
    assert [request.api for request in server.requests] == [api]


def test_the_system_prompt_and_tools_are_small(server):
    chat(server, "hello")
    # The tokenizer is not at hand here; this text takes a token for every 4.1 bytes.
    assert len(server.requests[0].prompt) <= 3_200  # Well under the limit of 900 tokens.


def test_piped_input_is_material_and_nothing_in_it_runs(server, tmp_path):
    chat(server, "explain", stdin="/exit\n!touch made\n@/etc/passwd\n")
    assert last_user_text(server) == "explain\n\n/exit\n!touch made\n@/etc/passwd\n"
    assert not (tmp_path / "work" / "made").exists()


def test_piped_commands_separate_prompts(server):
    text = "one\nmore\r\n/pin keep this\r\n!ls\n/model x\n/undo the change\n/fork b\n/exit\r\n\n"
    chat(server, "--name", "a", stdin=text)
    assert [r.messages[-1]["content"] for r in server.requests] == [
        "one\nmore",
        "[Pinned, to keep in mind:] keep this\n\n!ls\n/model x\n/undo the change",
    ]
    assert exported("a") == exported("b")


def test_a_quit_in_the_middle_of_piped_text_is_text(server):
    log = "<ann> bye\n/quit\n<bob> she left\n/EXIT\nWho left first?"
    chat(server, stdin=log)
    assert [r.messages[-1]["content"] for r in server.requests] == [log]


def test_odd_bytes_and_special_tokens_are_ordinary_text(server):
    chat(server, stdin=b"\xef\xbb\xbfcaf\xe9 <|endoftext|> [/INST]\r\nend")
    assert last_user_text(server) == "caf\ufffd <|endoftext|> [/INST]\r\nend"


def test_binary_input_is_refused(server):
    assert "binary" in chat(server, "what is it", stdin=b"\x7fELF\0\0", expect=1).err
    assert not server.requests


def test_a_slow_pipe_is_awaited_and_says_so(server):
    process = start(server, "sum up", stdin=subprocess.PIPE)
    assert "</dev/null" in process.stderr.readline()
    process.stdin.write("first ")
    process.stdin.flush()
    time.sleep(0.2)
    process.communicate("second")
    assert last_user_text(server) == "sum up\n\nfirst second"


def test_a_script_runs_each_line_as_it_arrives(server):
    process = start(server, "--script", "-", stdin=subprocess.PIPE)
    process.stdin.write("one\n")
    process.stdin.flush()
    assert process.stdout.readline() == DEFAULT_TEXT + "\n"
    process.communicate("\n/usr/bin/env is missing\n")
    assert last_user_text(server) == "/usr/bin/env is missing"


def test_a_script_stops_at_the_first_failure(server):
    done = script(server, ["one", "/compcat", "two"], expect=2)
    assert "Did you mean /compact?" in done.err
    assert len(server.requests) == 1


def test_a_script_saved_on_windows(server, tmp_path):
    (tmp_path / "s.txt").write_bytes(b"\xef\xbb\xbf/PIN rule\r\n\r\nhello\r\n")
    chat(server, "--script", tmp_path / "s.txt")
    assert last_user_text(server) == "[Pinned, to keep in mind:] rule\n\nhello"


def test_json_events_end_in_a_result(server):
    server.queue(call("todo", items=["a"]), "Fine.")
    events = chat(server, "--json", "--name", "j", "go").events
    kinds = [event["type"] for event in events]
    assert {"text_delta", "tool_start", "tool_end", "reply"} <= set(kinds)
    result = events[-1]
    assert (result["type"], result["status"], result["text"]) == ("result", "done", "Fine.")
    assert (result["conversation"], result["steps"], result["exit_code"]) == ("j", 2, 0)
    assert result["usage"]["input"] == sum(request.tokens for request in server.requests)


def test_an_api_failure_is_one_line_and_keeps_the_prompt(server):
    server.respond = lambda _: error(401, "Bad key.")
    done = chat(server, "--name", "c", "precious", expect=1)
    assert done.out == "" and done.err.count("\n") == 1 and "Bad key" in done.err
    assert exported()[-1]["content"] == "precious"
    result = chat(server, "--json", "again", expect=1).events[-1]
    assert (result["type"], result["status"]) == ("result", "failed")
    assert "Bad key" in result["error"]


@pytest.mark.parametrize(
    "arguments",
    [["--context-window", "lots"], ["--name", "../x"], ["--name", "a", "-c"], ["--nonsense"], []],
)
def test_usage_errors_exit_with_2_and_still_give_a_result(server, arguments):
    prompt = ["hello"] if arguments else []
    assert chat(server, "--json", *arguments, *prompt, expect=2).events[-1]["exit_code"] == 2
    assert not server.requests


def test_nothing_configured_lists_the_ways_in():
    err = run("chat", "hello", expect=2).err
    assert all(way in err for way in ("OPENAI_API_KEY", "ollama/", "-m local"))


@pytest.mark.parametrize("broken", [{"drop": True}, {"finish": None}])
def test_a_broken_stream_prints_nothing_twice(server, broken):
    server.queue(Reply("The first half", **broken), "The whole answer.")
    assert chat(server, "--name", "c", "go").out == "The whole answer.\n"
    assert [m["content"] for m in exported()[1:]] == ["go", "The whole answer."]


def test_a_reply_that_was_cut_off_is_printed_and_is_no_success(server):
    server.queue(Reply("Half an ans", finish="length"))
    done = chat(server, "go", expect=3)
    assert done.out == "Half an ans\n" and "cut off" in done.err


def test_an_empty_reply_is_no_success(server):
    server.queue("")
    assert "empty reply" in chat(server, "--name", "c", "go", expect=1).err
    chat(server, "--name", "c", "again")


def test_escape_codes_reach_no_stream(server):
    server.queue(
        call("shell", command="printf '\x1b[2J'; exit 1"), Reply("a\x1b]0;x\x07b", piece=2)
    )
    done = chat(server, "-y", "go")
    assert "\x1b" not in done.out + done.err
    assert done.out == "a\\x1b]0;x\\x07b\n"


def test_a_closed_pipe_ends_quietly(server):
    server.queue("line\n" * 100_000)
    process = start(server, "go")
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 141


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_keeps_what_arrived(server, sent, code):
    server.queue(Reply("word " * 500, gap=0.05))
    process = start(server, "--json", "--name", "c", "go")
    while "text_delta" not in process.stdout.readline():
        pass
    process.send_signal(sent)
    assert '"status": "interrupted"' in process.stdout.read().splitlines()[-1]
    assert process.wait() == code
    assert exported()[-1]["content"].startswith("word word")


def test_continue_takes_the_latest_conversation_of_this_directory(server, tmp_path):
    assert "no conversation" in chat(server, "-c", "x", expect=1).err
    chat(server, "Fix the login bug")
    chat(server, "elsewhere", cwd=tmp_path)
    run("chat", "-c", "and now?")
    assert "Fix the login bug" in server.requests[-1].text
    assert len(exported("fix-login-bug")) == 5


def test_system_text_stays_with_the_conversation(server):
    chat(server, "--name", "c", "-s", "Speak French.", "one")
    chat(server, "--name", "c", "two")
    chat(server, "--name", "c", "-s", "Speak Dutch.", "three")
    systems = [request.messages[0]["content"] for request in server.requests]
    assert systems[0] == systems[1] and systems[0].endswith("Speak French.")
    assert "French" not in systems[2] and systems[2].endswith("Speak Dutch.")


def test_agents_files_are_read_from_the_root_down(server, home, tmp_path):
    configure(home, "")
    work = tmp_path / "work"
    for folder in (".git", "a/b"):
        (work / folder).mkdir(parents=True)
    (tmp_path / "AGENTS.md").write_text("ABOVE")
    (tmp_path / "private.txt").write_text("PRIVATE")
    (home / "AGENTS.md").write_text("GLOBAL")
    (work / "AGENTS.md").write_bytes(b"\xef\xbb\xbfROOT\r\n")
    (work / "a/AGENTS.md").symlink_to(tmp_path / "private.txt")
    (work / "a/b/agents.md").write_text("INNER")
    (work / "a/b/config.toml").write_text("nonsense")
    chat(server, "hello", cwd=work / "a/b")
    system = server.requests[0].messages[0]["content"]
    assert [line for line in system.split("\n") if line.isupper()] == ["GLOBAL", "ROOT", "INNER"]


def test_a_deleted_working_directory_is_named(server, tmp_path):
    (tmp_path / "work").rmdir()
    assert "working directory has been deleted" in chat(server, "hello", expect=1).err


def test_no_save_leaves_nothing_and_still_compacts_and_recalls(home):
    with Server(2_000) as server:
        lines = ["The vault code is zebra-4417.", *(f"{n} " + "filler " * 150 for n in range(12))]
        done = script(server, [*lines, "/recall vault", "/fork b", "hi"], "--no-save")
    assert "auto-compact:" in done.err and "zebra-4417" in done.out
    assert not home.exists() and not server.violations


def test_an_empty_run_leaves_no_conversation(server, home):
    chat(server, "/status")
    assert not home.exists()


def test_a_kept_connection_that_the_server_closes_is_no_news(server):
    def hang_up(request):
        raise ConnectionResetError

    server.queue("One.", hang_up, "Two.")
    done = script(server, ["a", "b"])
    assert (done.out, done.err) == ("One.\nTwo.\n", "")


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_closed_stream_does_no_harm(server, descriptor):
    server.queue(call("todo", items=["a"]))
    chat(server, "--name", "c", "go", preexec_fn=lambda: os.close(descriptor))
    assert exported()[-1]["content"] == DEFAULT_TEXT


def test_slips_are_told(server):
    done = script(server, ["hi", "/model 32k", "/export ~nobody-here/x.md"], expect=1)
    assert "Now test-model, window 32,000" in done.err
    assert done.err.endswith("~nobody-here/x.md: No such file or directory.\n")
    assert "no file nope.txt" in chat(server, "see @nope.txt and @alice").err
