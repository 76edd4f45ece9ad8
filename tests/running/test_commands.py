"""Live output, time limits, background jobs, and that nothing outlives the program."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from gptcompact.events import CommandOutput, Notice, ToolEnd
from gptcompact.running import jobs, warden
from gptcompact.running.child import Child
from tests.support.driven import driven, is_running, wait_for
from tests.support.product import COMMAND, chat, chat_arguments, start
from tests.support.server import call

KEY = "sk-test-0123456789abcdef"
PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def user(server):
    with driven(server, yes=True) as user:
        yield user


def pid_in(name):
    wait_for(lambda: Path(name).exists() and Path(name).read_text().endswith("\n"))
    return int(Path(name).read_text())


def test_output_is_heard_while_the_command_runs_and_without_keys(server, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    Path("notes").write_text(KEY)

    def listen(event):
        user.events.append(event)
        if isinstance(event, CommandOutput):
            Path("heard").touch()

    with driven(server, yes=True, shell_timeout=20) as user:
        user.session.emit = listen
        pieces = "head -c 9 notes; sleep 0.1; tail -c +10 notes; echo"
        text = user.shell(f"{pieces}; until [ -e heard ]; do sleep 0.01; done; printf '1\\r2'")
    assert [event.text for event in user.heard(CommandOutput)] == ["[redacted]\n", "2\n"]
    assert text == "[redacted]\n2"


def test_the_users_own_command_is_shown_once(user):
    assert user.enter("!echo out; exit 4") == "[exit 4]"
    assert user.heard(CommandOutput) == [CommandOutput("out\n")]


def test_the_exit_code_is_a_fact(user):
    for command in ("echo '[exit 2]'", "exit 3", "kill -9 $$"):
        user.shell(command)
    assert [event.message.facts.exit_code for event in user.heard(ToolEnd)] == [0, 3, 137]


def test_the_model_can_shorten_the_time_limit_but_not_lengthen_it(server):
    stubborn = "trap '' TERM; echo $$ > pid; sleep 300"
    with driven(server, yes=True) as user:
        assert user.shell(stubborn, timeout=1) == "[killed after 1 s]"
        assert not is_running(pid_in("pid"))
    with driven(server, yes=True, shell_timeout=0.2) as user:
        assert user.shell("sleep 300", timeout=900) == "[killed after 0.2 s]"


def test_a_server_started_with_an_ampersand_runs_is_read_and_is_stopped(user):
    said = user.shell(f"{PYTHON} -m http.server -b 127.0.0.1 0 & echo $! > pid")
    assert said.endswith("[It runs on as job 1.]")
    while not (port := re.search(r"port (\d+)", said)):
        said = user.use("job", id=1, wait=1)
        assert "running" in said
    for _ in range(2):
        assert httpx2.get(f"http://127.0.0.1:{port[1]}/pid", trust_env=False).is_success
    log = user.use("job", id=1, stop=True)
    assert log.count("GET /pid") == 2 and "Serving" not in log and log.endswith("[Job 1: stopped]")
    assert not is_running(pid_in("pid"))


def test_a_job_can_be_awaited_and_gives_its_exit_code(user):
    script = "printf 'one\\ntw'; until [ -e go ]; do sleep 0.01; done; echo o; seq 99999; exit 5"
    assert user.shell(script, background=True) == "one\ntw\n[It runs on as job 1.]"
    Path("go").touch()
    text = user.use("job", id=1, wait=30)
    assert text.startswith("two\n1\n") and text.endswith("99999\n[Job 1: exit 5]")
    assert user.heard(ToolEnd)[-1].message.facts.exit_code == 5
    assert user.shell("exit 2", background=True) == "[exit 2]"
    assert "There is no job 2. Jobs:\n1  exit 5  printf" in user.use("job", id=2)


def test_the_user_is_told_of_a_job_once(user):
    assert user.enter("!sleep 300 &") == "[It runs on as job 1.]"
    user.shell("sleep 301 &")
    assert [notice.text for notice in user.heard(Notice)] == ["Job 2 runs on: sleep 301 &"]


def test_a_job_has_the_time_limit_that_the_model_set(user):
    user.shell("sleep 300", background=True, timeout=1)
    assert user.use("job", id=1, wait=30) == "[Job 1: killed at its time limit]"


def test_the_user_lists_and_stops_jobs_and_the_rest_end_with_the_session(server):
    with driven(server, yes=True) as user:
        user.shell("set -m; sleep 300 >/dev/null 2>&1 & echo $! > one")
        user.enter("!sleep 300 & echo $! > two")
        assert user.enter("/jobs").count("running") == 2
        user.enter("/jobs stop 1")
        assert not is_running(pid_in("one")) and is_running(pid_in("two"))
    assert not is_running(pid_in("two"))


def test_there_is_a_limit_to_the_jobs(user, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_JOBS", 1)
    user.shell("sleep 300 &")
    assert "run already" in user.shell("sleep 300 & echo $! > pid")
    assert not is_running(pid_in("pid"))


def test_a_command_does_not_start_before_the_warden_knows_it(monkeypatch):
    pids = []

    def end_just_then(pid):
        pids.append(pid)
        raise KeyboardInterrupt

    monkeypatch.setattr(warden, "watch", end_just_then)
    with pytest.raises(KeyboardInterrupt):
        Child("touch ran", Path.cwd(), os.environ)
    wait_for(lambda: not is_running(pids[0]))
    assert not Path("ran").exists()


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGQUIT])
def test_no_orphan_is_left(server, sent):
    job = "trap '' TERM; set -m; sleep 300 & echo $! > job"
    server.queue(call("shell", command=job), call("shell", command="echo $$ > command; sleep 300"))
    with start(server, "-y", "go") as process:
        pids = [pid_in("job"), pid_in("command")]
        os.killpg(process.pid, sent)
    wait_for(lambda: not any(map(is_running, pids)))


def test_it_works_under_nohup(server):
    with Path(os.devnull).open("w") as unreadable:
        command = [*COMMAND, *chat_arguments(server, "-n", "hi")]
        done = subprocess.run(command, stdin=unreadable, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "Hello from the server.\n")


def test_commands_go_on_once_the_working_directory_is_removed(user, tmp_path):
    (tmp_path / "kept").write_text("here\n")
    user.shell(f"rmdir {shlex.quote(str(tmp_path / 'work'))}")
    text = user.shell(f"cat kept 2>/dev/null; cd {shlex.quote(str(tmp_path))} && cat kept")
    assert text.count("here\n") == 1 and "has been removed" in text
    assert "has been removed" in user.heard(Notice)[-1].text
    assert user.shell("touch made").endswith("[exit 1]")


def test_a_file_in_the_project_cannot_stand_in_for_a_library(server):
    Path("psutil.py").write_text("open('made', 'w')")
    server.queue(call("shell", command="ls"))
    chat(server, "-n", "go")
    assert server.requests[-1].messages[-1]["content"] == "psutil.py\n"
    assert not Path("made").exists()
