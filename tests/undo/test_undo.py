"""`/diff` and `/undo --files`."""

import os
import random
import shutil
import sys
import time
from pathlib import Path

import pytest

from gptcompact.commands.dispatch import split_piped
from gptcompact.events import Notice, Refusal
from gptcompact.undo import journal
from tests.support.projects import contents, git
from tests.support.server import call
from tests.support.talk import talk

A = Path("a.txt")


@pytest.fixture
def chat(server):
    with talk(server, yes=True, name="c") as running:
        yield running


@pytest.fixture
def repository():
    for name in ("a.txt", "b.txt", "dirty.txt", "staged.txt", "sub/ü b.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"{name}\n")
    Path(".gitignore").write_text("ignored*\n")
    Path("link").symlink_to("a.txt")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    for name in ("dirty.txt", "staged.txt", "untracked.txt", "ignored.txt"):
        Path(name).write_text(f"my {name}\n")
    git("add", "staged.txt")
    time.sleep(0.03)  # So that no file seems to be of the turn.


def files():
    found = contents(".").items()
    return {
        p: (data, p.lstat().st_mode)
        for p, data in found
        if ".git" not in p.parts and not p.is_dir()
    }


def turn(chat, *replies):
    chat.server.queue(*replies, "Done.")
    chat.enter("Work.")


def run(command):
    return call("shell", command=command)


def edit(old, new):
    return call("edit", path="a.txt", old=old, new=new)


def meanwhile(text, reply):
    """The user saves the file while the model thinks."""

    def respond(request):
        time.sleep(0.03)
        A.write_text(text)
        time.sleep(0.03)
        return reply

    return respond


def undo(chat, line="/undo --files"):
    chat.enter(line)
    return [event.text for event in chat.events if isinstance(event, Notice)][-1]


@pytest.mark.parametrize("save", [True, False])
def test_writes_and_edits_are_undone_turn_by_turn(server, home, save):
    A.write_bytes(b"one\r\n")
    with talk(server, yes=True, save=save) as chat:
        turn(chat, edit("one", "two"))
        turn(
            chat, edit("two", "six"), edit("six", "ten"), call("write", path="../new", content="x")
        )
        assert "a.txt\n@@ line 1 @@\n-two\n+ten" in chat.enter("/diff")
        assert "Put back 1 file: a.txt.\nRemoved 1 file: " in undo(chat)
        assert A.read_bytes() == b"two\r\n" and not Path("../new").exists()
        undo(chat)
    assert A.read_bytes() == b"one\r\n" and bool(list(home.rglob(".undo"))) == save


def test_an_undo_after_a_resume_and_a_compaction(server):
    A.write_text("one")
    with talk(server, yes=True, name="c") as chat:
        turn(chat, edit("one", "two"), *(run(f"seq {n} 900") for n in range(5)))
        chat.enter("/compact rules")
    with talk(server, name="c") as chat:
        assert "not a project in git" in undo(chat)
    assert A.read_text() == "one"


def test_after_a_kill_an_undo_says_that_the_work_of_commands_may_stay(repository, server, home):
    with talk(server, yes=True, name="c") as chat:

        def as_a_kill_would_leave_it(request):
            shutil.copytree(home / "conversations/c", home / "conversations/killed")
            return "Done."

        turn(chat, run("echo more >> a.txt"), as_a_kill_would_leave_it)
        with talk(server, name="killed") as resumed:
            assert "the turn was cut short" in undo(resumed)
        assert "cut short" not in undo(chat)


@pytest.mark.parametrize(("written", "by_undo"), [(4_096, False), (10_000, False), (8_192, True)])
def test_a_file_that_a_kill_left_half_written_is_put_back(chat, written, by_undo):
    A.write_text(before := "".join(f"{n:09}\n" for n in range(1_001)))
    turn(chat, edit("000000000\n", ""))
    new, old = (before, A.read_text()) if by_undo else (A.read_text(), before)
    A.write_text(new[:written] + old[written:])
    undo(chat)
    assert A.read_text() == before


def test_a_plain_undo_names_the_files_and_leaves_them(chat):
    turn(chat, call("write", path="first", content="x"))
    turn(chat, call("write", path="second", content="x"))
    assert "stay: second (new)" in undo(chat, "/undo")
    undo(chat)
    assert not Path("first").exists() and Path("second").exists()


@pytest.mark.parametrize("answer", ["yes", Refusal()])
def test_the_repl_offers_it_even_with_yes(server, answer):
    asked = []
    with talk(
        server, lambda q: asked.append(q.detail) or answer, yes=True, interactive=True
    ) as chat:
        turn(chat, call("write", path="a.txt", content="x"))
        chat.enter("/undo")
    assert asked == ["a.txt (new)"] and A.exists() == (answer != "yes")


def test_piped_text_touches_no_file(chat):
    parts = split_piped("/undo --files\n/diff\n/undo\n", chat.commands)
    assert [part.text for part in parts if part.source == "script"] == ["/undo"]


def test_what_commands_did_is_undone_and_git_is_left_alone(repository, chat):
    before, internals = files(), contents(".git")
    turn(
        chat,
        run("echo q | tee -a a.txt dirty.txt staged.txt made; rm -r sub untracked.txt"),
        edit("q", "y"),
        run("echo z >> a.txt; chmod +x b.txt; mv dirty.txt moved; ln -sf b.txt link"),
    )
    assert "+y\n+z" in chat.enter("/diff")
    assert "Could not" not in undo(chat)
    assert files() == before and contents(".git") == internals


@pytest.mark.parametrize("command", ["stash -u", "checkout .", "commit -qam x && git rm a.txt"])
def test_what_git_did_to_the_files_is_undone(repository, chat, command):
    before = files()
    turn(chat, run(f"git -c user.name=t -c user.email=t@example.invalid {command}"))
    assert files() != before
    assert "commits, ignored files" in undo(chat) and files() == before


def test_any_mix_of_steps_is_undone(repository, chat):
    before, chance = files(), random.Random(1)
    names = ["a.txt", "dirty.txt", "untracked.txt", "made"]
    for number in range(8):
        steps = []
        for step in range(5):
            one, other = chance.sample(names, 2)
            commands = [f"echo {number}{step} >> {one}", f"rm {one}", f"cp {one} {other}"]
            changes = [
                call("write", path=one, content="t\n"),
                call("edit", path=one, old="t", new="tt", all=True),
            ]
            steps.append(chance.choice([*map(run, commands), *changes]))
        turn(chat, *steps)
        assert "Could not" not in undo(chat) and files() == before


def test_line_endings_that_git_converts_come_back(repository, chat):
    git("config", "core.autocrlf", "true")
    A.write_bytes(b"one\r\ntwo\r\n")
    os.utime(A, (1, 1))
    git("add", "a.txt")
    turn(chat, run("rm a.txt"))
    undo(chat)
    assert A.read_bytes() == b"one\r\ntwo\r\n"


def test_what_the_user_changed_afterwards_stays(repository, chat):
    turn(chat, run("echo x | tee a.txt b.txt"))
    A.write_text("mine")
    assert "Could not put back a.txt: it has changed since" in undo(chat)
    assert A.read_text() == "mine" and Path("b.txt").read_text() == "b.txt\n"


@pytest.mark.parametrize(
    "steps",
    [
        [run("touch made"), meanwhile("mine", run("touch other"))],
        [edit("a.txt", "one"), meanwhile("mine one", edit("one", "two"))],
        [run("touch made"), edit("a.txt", "one"), meanwhile("mine", run("touch other"))],
    ],
)
def test_what_the_user_changed_during_the_turn_stays(repository, chat, steps):
    turn(chat, *steps)
    assert "Could not put back a.txt" in undo(chat) and "mine" in A.read_text()


@pytest.mark.parametrize("command", ["touch ignored.txt; rm .gitignore", "mv ignored.txt shown"])
def test_a_file_that_was_ignored_is_not_taken_for_new(repository, chat, command):
    turn(chat, run(command))
    undo(chat)
    assert b"my ignored.txt\n" in contents(".").values()


def test_a_moved_folder_goes_back_but_what_git_ignored_in_it_is_not_lost(repository, chat):
    Path(".git/info/exclude").write_text("sub/mine\n")
    Path("sub/mine").write_text("the only copy")
    time.sleep(0.03)
    turn(chat, run("mv sub other"))
    assert "Could not put back other/mine" in undo(chat)
    assert Path("sub/ü b.txt").exists() and [p.name for p in Path("other").iterdir()] == ["mine"]


def test_what_an_undo_replaces_is_kept(repository, chat, home):
    turn(chat, run("echo x > a.txt; echo y > sub/new"))
    [folder] = [line.rpartition(" ")[2] for line in undo(chat).split("\n") if str(home) in line]
    assert [Path(folder, name).read_text() for name in ("a.txt", "sub/new")] == ["x\n", "y\n"]


@pytest.mark.skipif(sys.platform != "linux", reason="macOS refuses such a name")
def test_a_name_that_is_not_text(repository, chat):
    before = files()
    turn(chat, run(r"touch $'caf\xe9' $'two\nlines%41'"))
    assert "Removed 2 files" in undo(chat) and files() == before


def test_nothing_is_put_back_through_a_link_that_came_later(repository, chat):
    turn(chat, run("rm -r sub"))
    Path("../elsewhere").mkdir()
    Path("sub").symlink_to("../elsewhere")
    assert "Could not put back" in undo(chat) and not contents("../elsewhere")


def test_no_program_that_the_repository_names_is_run(repository, chat):
    Path(".gitattributes").write_text("*.txt filter=odd\n")
    git("config", "filter.odd.clean", "touch ../ran; cat")
    git("config", "core.fsmonitor", "touch ../ran")
    turn(chat, run("touch a.txt; echo x > b.txt"))
    assert "+x" in chat.enter("/diff") and not Path("../ran").exists()


def test_a_command_that_only_reads_takes_no_snapshot(repository, chat, home):
    turn(chat, run("cat a.txt"))
    assert not list(home.rglob(".undo"))


def test_the_oldest_copies_give_way(chat, home, monkeypatch):
    monkeypatch.setattr(journal, "MOST_COPIED", 25_000)
    for name in "abc":
        Path(name).write_text("old" + "." * 5_000)
        turn(chat, call("edit", path=name, old="old", new="new"))
    assert sum(path.stat().st_size for path in home.rglob(".undo/*")) <= 25_000
    assert ["no copy" in undo(chat) for _ in "cba"] == [False, False, True]


def test_a_secret_file_is_put_back_from_memory(chat, home):
    Path(".env").write_text("MODE=hidden\nA=1\n")
    turn(chat, call("edit", path=".env", old="A=1", new="A=2"))
    undo(chat)
    assert not any(data and b"hidden" in data for data in contents(home).values())
    assert Path(".env").read_text() == "MODE=hidden\nA=1\n"
