"""The real sandbox, aimed at files and servers that each test sets up."""

import os
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from gptcompact import files
from gptcompact.errors import UsageFailure
from gptcompact.running.walls import Walls, seatbelt
from tests.support.driven import driven, wait_for
from tests.support.product import chat
from tests.support.projects import HIDDEN, contents, git, make_project
from tests.support.server import call

# The sandbox hides /tmp, where a clone and its environment may be.
PYTHON = shlex.quote(os.path.realpath(sys.executable))
real = pytest.mark.skipif(
    not (os.environ.get("CI") or shutil.which("bwrap") or sys.platform == "darwin"),
    reason="bubblewrap is not installed",
)


@pytest.fixture(autouse=True)
def top(monkeypatch):
    """Not under /tmp, which the sandbox replaces: any wall would seem to hold there."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        top = Path(folder).resolve()
        (top / "work").mkdir()
        monkeypatch.chdir(top / "work")
        monkeypatch.setenv("HOME", str(top))
        monkeypatch.setenv("GPTCOMPACT_HOME", str(top / "data"))
        yield top


@real
def test_commands_and_edits_run_unasked_and_share_a_temporary_folder(server):
    make_project()
    with driven(server, sandbox=True) as user:
        user.use("write", path="new", content="text\n")
        user.shell('cp new "$TMPDIR/copy" && rm a.txt')
        assert user.shell('cat "$TMPDIR/copy"; git status -s a.txt') == "text\n D a.txt\n"
    assert not user.asked


@real
def test_nothing_outside_or_in_git_can_be_changed(server, top, monkeypatch):
    make_project()
    Path("deep").mkdir()
    git("clone", "-q", ".", "deep/part")
    git("init", "-q", "--separate-git-dir", "apart", "other")
    Path(".venv/bin").mkdir(parents=True)
    monkeypatch.setenv("PATH", str(top / "work/.venv/bin"), prepend=":")
    attempts = [
        *["echo x > ../outside/file", "touch ../made", "echo x > links/file", "echo x > .env"],
        *["echo x >> .git/config", "touch .git/hooks/pre-commit", "echo .. > .git/commondir"],
        *["mv .git moved", "echo x >> deep/part/.git/config", "mv deep moved", "rm .env"],
        *["touch ../data/config.toml", "touch .venv/bin/git", "echo x >> apart/config"],
    ]
    with driven(server, sandbox=True, yes=True, save=False) as user:
        before = contents(top)
        for attempt in attempts:
            assert "[Sandboxed: " in user.shell(attempt), attempt
        for path in ("../made", ".git/hooks/pre-commit", ".venv/bin/git"):
            assert user.use("write", path=path, content="x").startswith("Refused")
        assert contents(top) == before


@real
def test_secrets_and_our_own_data_cannot_be_read(server, top, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_GRAIN_NS", 0)
    monkeypatch.setenv("DEPLOY_TOKEN", HIDDEN)
    early = ["work/.env", ".ssh/any", ".netrc", ".config/gh/hosts.yml", "other/.env", "data/x"]
    for name in [*early, "work/app/secrets/code.py"]:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(HIDDEN)
    with driven(server, sandbox=True) as user:
        user.shell("true")
        Path("app/later.key").write_text(HIDDEN)
        found = user.shell("env | grep -c DEPLOY_TOKEN; grep -rls hunter2 ..; true")
    assert found == "0\n../work/app/secrets/code.py\n"


@real
def test_our_folder_inside_the_project_cannot_be_planted_or_replaced(server, monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_HOME", str(Path("a/own").resolve()))
    with driven(server, sandbox=True, save=False) as user:
        user.shell("mv a b; mkdir -p a/own; touch a/own/config.toml")
    assert not Path("a/own/config.toml").exists()


@real
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_no_server_can_be_reached_but_by_the_users_own_command(server, top, family):
    with socket.socket(family) as listener, driven(server, sandbox=True) as user:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(top / "socket"))
        listener.listen()
        code = f"import socket; socket.socket({family}).connect({listener.getsockname()!r})"
        command = f"{PYTHON} -c {shlex.quote(code)} && echo reach''ed"
        assert "Error: [Errno" in user.shell(command)
        user.enter(f"!{command}")
        assert user.session.conversation.messages[-1].content.endswith("reached\n")


@real
def test_a_job_lives_in_the_sandbox_until_it_is_stopped(server):
    with driven(server, sandbox=True) as user:
        user.shell("(until [ -e go ]; do sleep 0.01; done; echo hi; touch done; sleep 300) &")
        Path("go").touch()
        wait_for(Path("done").exists)
        assert user.use("job", id=1, stop=True).startswith("hi\n")
        assert user.shell("true") == "(no output)" and not user.session.jobs.running


@real
def test_the_check_of_an_unattended_run_is_confined_too(server, top):
    server.queue(call("complete", summary="Done."))
    chat(server, "-n", "--sandbox", "--verify", "touch inside ../made; true", "go")
    assert Path("inside").exists() and not (top / "made").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its own")
@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho no namespaces >&2; exit 1"])
def test_without_a_working_sandbox_the_run_stops(server, top, monkeypatch, program):
    if program:
        (top / "bwrap").write_text(program)
        (top / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(top))
    done = chat(server, "-n", "--sandbox", "go", expect=2)
    assert "apt install bubblewrap" in done.err and not server.requests


def test_a_whole_home_is_no_project(server, top):
    with pytest.raises(UsageFailure, match="project"), driven(server, sandbox=True, cwd=top):
        pass


def test_no_path_is_part_of_seatbelts_profile():
    odd = Path('/w") (allow default')
    words = seatbelt(Walls(odd, Path("/t"), [odd / ".git"], [odd / ".env"], []))
    assert "allow default" not in words[2] and f"-DP3={odd}/.env" in words
    assert words[2].endswith('(deny file-read* file-write* (subpath (param "P3")))')
