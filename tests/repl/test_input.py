"""The prompt, on a pseudo-terminal: keys, pastes, completion and history."""

import re
import shlex
import signal
import stat
import sys
import termios
from pathlib import Path

import pytest

from gptcompact.repl.keyboard import bracketed
from tests.support.product import configure, run, script
from tests.support.server import DEFAULT_TEXT, Reply, error
from tests.support.terminal import ALT_ENTER, ENTER, RIGHT, TAB, UP, Term, chat_command, ctrl

FIFTY = [f"line {n}" if n != 7 else "/compact" for n in range(50)]


@pytest.fixture
def term(server):
    with Term(chat_command(server), columns=60) as opened:
        opened.ready()
        yield opened


def prompts(server):
    return [request.messages[-1]["content"] for request in server.requests]


def test_keys_add_lines_clear_send_and_leave(server, term):
    term.send("a mistake")
    term.ready("a mistake")
    term.send(ctrl("c"))
    term.ready()
    term.send(f"first{ALT_ENTER}second")
    term.see("  second")
    term.send(ctrl("j"))
    term.until(lambda: not term.cursor_row)
    term.ask("third", DEFAULT_TEXT)
    term.send("from a program\n")
    term.see(DEFAULT_TEXT, 2)
    term.ready()
    assert prompts(server) == ["first\nsecond\nthird", "from a program"]
    assert term.rows[-1].startswith("first-second-third · test-model · ░")
    term.send(ctrl("d"))
    assert term.ended() == 0
    assert term.rows[-1] == "To continue: gptcompact chat --name first-second-third"


def test_a_paste_never_sends_and_runs_no_command(server, term):
    term.paste("\r".join(FIFTY) + "\r")
    term.see("line 49")
    term.ask("marked", DEFAULT_TEXT)
    term.send("\r".join(FIFTY) + "\rand on\r")
    term.see("and on")
    term.ask("unmarked", DEFAULT_TEXT)
    pasted = "\n".join(FIFTY)
    assert prompts(server) == [f"{pasted}\nmarked", f"{pasted}\nand on\nunmarked"]


def test_a_paste_attaches_nothing_but_a_typed_mention_does(server, term):
    Path("a.txt").write_text("from a")
    Path("b.txt").write_text("from b")
    term.paste("a diff with @a.txt\rin it ")
    term.ask("and (@b.txt:3)", DEFAULT_TEXT)
    assert "from b" in server.requests[0].text and "from a" not in server.requests[0].text
    assert "@a.txt was pasted" in term.text and "Attached b.txt." in term.text


def test_undo_and_retry_after_a_command(server, term):
    term.ask("first", DEFAULT_TEXT)
    term.ask("!echo $((6 * 7))", "42")
    term.ask("!echo $((7 * 11))00", "7700")
    term.ask("/undo", "Took the output")
    server.queue("Again.")
    term.ask("/retry", "Again.")
    [sent] = prompts(server)[1:]
    assert "42" in sent and "7700" not in sent and sent.endswith("first")


def test_a_huge_paste_is_a_label_and_arrives_whole(server, term):
    text = "".join(f"row {n} é\n" for n in range(8_000))
    term.paste(text)
    term.see("[paste 1: 8,000 lines")
    term.ask("why?", DEFAULT_TEXT)
    assert prompts(server) == [text + "why?"]


@pytest.mark.parametrize(
    ("burst", "meant"),
    [
        ("\n", "\n"),
        ("one\n", "one\r"),
        ("one\r\n", "one\r"),
        ("one\ntwo\r", "one\ntwo\r"),
        ("one\x1b\rtwo\r", "one\x1b\rtwo\r"),
        ("one\x1b\r", "one\x1b\r"),
        ("one\r\x04", "one\r\x04"),
        ("one\rtwo\r", "\x1b[200~one\rtwo\r\x1b[201~"),
        ("one\r\n\r\ntwo", "\x1b[200~one\r\n\r\ntwo\x1b[201~"),
        ("x" * 300 + "\n", f"\x1b[200~{'x' * 300}\x1b[201~\r"),
    ],
)
def test_what_a_burst_means(burst, meant):
    assert bracketed(burst) == meant


def test_tab_completes_commands_arguments_names_and_paths(server):
    script(server, ["hello"], name="old talk")
    Path("src").mkdir()
    Path("src/my notes.txt").write_text("the notes")
    with Term(chat_command(server)) as term:
        term.ready()
        term.send("/")
        term.see("Show what fills the window")
        for keys, completed in [
            (f"auto{TAB} mo{TAB}", "/autocompact model"),
            (f"{ctrl('u')}/compact rules --p{TAB}", "/compact rules --preview"),
            (f"{ctrl('u')}/res{TAB} old t{TAB}", "/resume old talk"),
            (f"{ctrl('u')}see @s{TAB}{TAB}", r"see @src/my\ notes.txt"),
        ]:
            term.send(keys)
            term.ready(completed)
        term.ask("", DEFAULT_TEXT)
    assert "the notes" in server.requests[-1].text


def test_history_is_private_searchable_and_goes_with_its_conversation(server, home):
    key = {"OPENAI_API_KEY": "sk-0123456789abcdef"}
    with Term(chat_command(server, "--name", "c"), env=key) as term:
        term.ready()
        term.ask("about zebras", DEFAULT_TEXT)
        term.ask("my key is sk-0123456789abcdef", DEFAULT_TEXT)
    assert stat.S_IMODE((home / "conversations/c/.history").stat().st_mode) == 0o600
    with Term(chat_command(server, "--no-save")) as term:
        term.ready()
        term.send(UP)
        term.ready("my key is [redacted]")
        term.send(ctrl("c") + "abo")
        term.ready("about zebras")
        term.send(RIGHT + "!")
        term.ready("about zebras!")
        term.send(f"{ctrl('u')}{ctrl('r')}zeb")
        term.see("Search back: zeb")
        term.send(ENTER)
        term.ready("about zebras")
        term.ask("", DEFAULT_TEXT)
    run("rm", "c")
    assert not [
        path for path in home.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()
    ]


def test_piped_input_is_followed_by_the_repl_and_its_editor(server, tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys; file = pathlib.Path(sys.argv[1])\n"
        "file.write_text(file.read_text().strip() + ' ' + input('Editing: '))"
    )
    command = f"echo the material | {shlex.join(chat_command(server, 'explain'))}"
    with Term(["sh", "-c", command], env={"VISUAL": f"{sys.executable} {editor}"}) as term:
        term.see(DEFAULT_TEXT)
        term.ready()
        term.send(f"begun{ctrl('x')}{ctrl('e')}")
        term.see("Editing:")
        term.enter("edited")
        term.ready("begun edited")
        term.ask(" and sent", DEFAULT_TEXT)
    assert "the material" in prompts(server)[0]
    assert prompts(server)[1:] == ["begun edited and sent"]


def test_a_failure_is_one_line_and_the_repl_goes_on(server, term):
    Path("data.bin").write_bytes(b"\0\1")
    server.queue(error(401, "Bad key."))
    term.ask("/compcat", "Did you mean /compact?")
    term.ask("hello", "HTTP 401")
    assert "brings" not in term.text
    term.ask("read @data.bin", "text back.")
    term.send(UP)
    term.ready("read @data.bin")
    term.ask(ctrl("u") + "/help", "Ctrl-X Ctrl-E")


def test_the_limit_on_steps_is_for_each_prompt(server, home):
    configure(home, "max_steps = 1")
    with Term(chat_command(server)) as term:
        term.ready()
        term.ask("one", DEFAULT_TEXT)
        term.ask("two", DEFAULT_TEXT)
    assert server.count == 2


@pytest.mark.parametrize("replying", [False, True])
def test_a_signal_ends_it_with_the_terminal_restored(server, term, replying):
    if replying:
        server.queue(Reply("word " * 9_000, gap=0.05))
        term.enter("go")
        term.see("word word")
    term.child.kill(signal.SIGTERM)
    term.see("terminated")
    local = termios.tcgetattr(term.child.child_fd)[3]
    assert local & termios.ECHO and local & termios.ICANON and not local & termios.NOFLSH
    assert term.ended() == 128 + signal.SIGTERM
    assert term.raw.rfind("\x1b[?2004l") > term.raw.rfind("\x1b[?2004h")


def test_shift_enter_adds_a_line_in_both_of_its_forms(server, term):
    term.ask("a\x1b[13;2ub\x1b[27;2;13~c\x1b[32;2ud\x1b[57441;2u", DEFAULT_TEXT)
    assert prompts(server) == ["a\nb\nc d"]


@pytest.mark.parametrize("columns", [36, 80])
def test_resume_lists_when_and_how_each_began_and_help_fits(server, columns):
    script(server, ["A false start", "/undo", "Plan a \x1b[2J picnic " + "字" * 90], name="outing")
    with Term(chat_command(server), columns=columns) as term:
        term.ready()
        term.ask("/resume", "opens one.")
        assert re.search(r"outing  just now\s+Plan a \\x1b\[2J picnic 字+…\n/resume", term.text)
        term.ask("/help", "Ctrl-X Ctrl-E")
        assert all(len(row) < columns for row in term.text.partition("> /help")[2].split("\n"))
