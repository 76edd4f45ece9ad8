"""What is asked, what an answer grants, and for how long."""

import json
from pathlib import Path

import pytest

from gptcompact.errors import UsageFailure
from gptcompact.events import Refusal
from tests.support.driven import driven
from tests.support.product import COMMAND, chat, chat_arguments
from tests.support.projects import HIDDEN, make_project
from tests.support.server import call
from tests.support.terminal import Term


def test_reading_commands_run_with_nobody_to_ask(server):
    make_project()
    with driven(server) as user:
        assert user.shell("git status -s a.txt; grep -c one a.txt | cat") == "1\n"
        assert not user.asked
        assert user.shell("grep -r DB_ . | cut -c15-").startswith("Refused")
    assert not any(HIDDEN[5:] in request.text for request in server.requests)


def test_always_covers_only_the_command_that_it_names(server):
    make_project()
    with driven(server, "always") as user:
        user.shell("mkdir one")
        user.shell("mkdir two && ls")
        assert user.shell("mkdir three; git commit --allow-empty -m x").startswith("Refused")
    assert [q.scope for q in user.asked] == ["shell:mkdir", "shell:mkdir, shell:git commit"]
    assert Path("two").exists() and not Path("three").exists()


@pytest.mark.parametrize("name", [".git/hooks/pre-commit", ".env.local", "../x", "own/config.toml"])
def test_always_never_covers_git_secrets_or_other_folders(server, monkeypatch, name):
    make_project()
    monkeypatch.setenv("GPTCOMPACT_HOME", str(Path("own").resolve()))
    with driven(server, "always") as user:
        user.use("write", path="first", content="x")
        user.use("write", path="second", content="x")
        assert user.use("write", path=name, content="x").startswith("Refused")
    assert [q.scope for q in user.asked] == ["edit", ""]
    assert Path("second").exists() and not Path(name).exists()


@pytest.mark.parametrize("change", ["/new", "handover"])
def test_always_ends_with_the_conversation(server, change):
    with driven(server, "always", compaction="model") as user:
        user.shell("mkdir one")
        if change == "handover":
            user.use("new_session", summary="Made the first folder.")
        else:
            user.enter(change)
        assert user.shell("mkdir two").startswith("Refused")


def test_a_kept_rule_holds_in_this_project_alone_until_it_is_revoked(server, home):
    with driven(server, "project") as user:
        user.shell("mkdir one")
    assert json.loads((home / "permissions.json").read_text()) == {str(Path.cwd()): ["shell:mkdir"]}
    assert list(Path.cwd().iterdir()) == [Path("one").resolve()]
    with driven(server, cwd=Path("one").resolve()) as user:
        assert user.shell("mkdir two").startswith("Refused")
    with driven(server) as user:
        assert user.shell("mkdir two") == "(no output)"
        assert user.enter("/permissions") == "1. shell:mkdir  (kept for this project)"
        user.enter("/permissions revoke 1")
    with driven(server) as user:
        assert user.shell("mkdir three").startswith("Refused")


def test_no_save_keeps_no_rule(server, home):
    with driven(server, "project", save=False) as user:
        user.shell("mkdir one")
        with pytest.raises(UsageFailure, match="keeps nothing"):
            user.enter("/permissions keep edit")
    assert not user.asked[0].keepable and not (home / "permissions.json").exists()


def test_a_damaged_file_of_rules_grants_nothing_and_is_named(server, home):
    home.mkdir()
    (home / "permissions.json").write_text('{"a": "edit"')
    with driven(server) as user:
        assert "permissions.json is damaged" in user.shell("mkdir one")
    assert not Path("one").exists()


def test_the_command_grants_lists_and_revokes(server):
    with driven(server, allow=("edit",)) as user:
        user.enter("/permissions allow Shell: touch a")
        user.shell("touch a b")
        assert user.enter("/permissions").startswith(
            "1. shell:touch a  (this conversation)\n2. edit"
        )
        user.enter("/permissions revoke all")
        assert user.shell("touch a").startswith("Refused")
        assert user.use("write", path="c", content="").startswith("Refused")
        with pytest.raises(UsageFailure, match="No rule matches"):
            user.enter("/permissions revoke 1")
    assert Path("b").exists()


def test_a_piped_line_grants_nothing(server):
    server.queue(call("shell", command="touch a"))
    chat(server, "-n", stdin="/permissions allow shell:touch\ngo\n")
    assert not Path("a").exists()


@pytest.mark.parametrize("rule", ["shell", "shell:", "shell:git *", "shell:a; b", "edit:x", "all"])
def test_a_rule_that_would_match_nothing_stops_the_run(server, rule):
    with pytest.raises(UsageFailure, match="shell:"), driven(server, allow=(rule,)):
        pass


def test_with_nobody_to_ask_both_sides_learn_what_would_do(server):
    server.queue(call("shell", command="mkdir a && git add a"))
    done = chat(server, "-n", "--allow", "edit", "go")
    assert "Pass --allow shell:mkdir --allow 'shell:git add' to allow it." in done.err
    told = server.requests[-1].messages[-1]["content"]
    assert "nobody can be asked" in told and "; edit." in told
    server.queue(call("shell", command="mkdir a"))
    chat(server, "-n", "--allow", "shell:mkdir", "go")
    assert Path("a").exists()


def test_the_reason_for_a_refusal_reaches_the_model(server):
    with driven(server, Refusal("call it Unreleased")) as user:
        user.shell("touch a")
    assert server.requests[-1].messages[-1]["content"].endswith("call it Unreleased")


def redirected(server):
    """A run in a terminal, with its stdout going to a file."""
    command = ["sh", "-c", '"$@" >answer', "sh", *COMMAND, *chat_arguments(server, "go")]
    return Term(command, columns=120)


def test_a_redirected_run_asks_on_the_terminal_and_shows_output_there(server, home):
    server.queue(call("shell", command="mkdir -v one"), call("shell", command="touch a"))
    with redirected(server) as terminal:
        terminal.see("[p]roject")
        terminal.send("p\r")
        terminal.see("created directory")
        terminal.see("exactly:touch a")
        terminal.send("no, name it b\r")
        terminal.ended()
    assert "shell:mkdir" in (home / "permissions.json").read_text()
    assert server.requests[-1].messages[-1]["content"].endswith("no, name it b")


def test_a_question_on_the_terminal_hides_nothing_in_padding(server):
    server.queue(call("shell", command="touch first" + "\n" * 200 + "touch\u2800last"))
    with redirected(server) as terminal:
        terminal.see("199 empty lines")
        terminal.see("touch\\u2800last")
        terminal.see("[y]es")
        terminal.send("n\r")
        terminal.ended()


def test_the_programs_own_files_are_not_read_unasked_from_a_folder_above(server, home):
    """As when a chat starts in the user's home."""
    home.mkdir()
    (home / "config.toml").write_text("# A private remark\n")
    path = "home/config.toml"
    with driven(server, cwd=home.parent) as chat:
        assert chat.use("read", path=path).startswith("Refused")
        assert chat.use("edit", path=path, old="A private", new="").startswith("Refused")
        assert chat.use("edit", path=path, old="A privat remark", new="").startswith("Refused")
    assert not any(b"A private remark" in request.raw for request in server.requests)
    with driven(server, "yes", cwd=home.parent) as chat:
        assert "A private remark" in chat.use("read", path=path)
