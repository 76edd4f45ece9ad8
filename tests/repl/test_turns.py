"""While the model works, on a pseudo-terminal: interrupts, typing ahead, approval and looks."""

import re
from pathlib import Path

import pytest

from tests.support.product import exported, is_summary_request, prose, script
from tests.support.server import DEFAULT_TEXT, Reply, call
from tests.support.terminal import Term, chat_command, ctrl

CHOICES = "[y]es, [n]o"
MARKDOWN = "Some **bold** and `code`.\n\n```python\ndef f():\n    return 1\n```\n" + prose(1, 40)


@pytest.fixture
def term(server):
    with Term(chat_command(server, "--name", "c"), columns=60) as opened:
        opened.ready()
        yield opened


def test_ctrl_c_keeps_what_arrived_and_what_was_typed(server, term):
    server.queue(Reply("word " * 9_000, gap=0.05))
    term.enter("go")
    term.see("word word")
    term.send("next thing\r")
    term.see("word", term.text.count("word") + 10)
    term.send(ctrl("c"))
    term.see("Interrupted.")
    term.ready("next thing")
    assert exported()[-1]["content"].startswith("word word")
    assert server.count == 1


def test_ctrl_c_stops_a_tool_and_a_question(server, term):
    server.queue(call("shell", command="echo begun; touch started; sleep 600"))
    term.enter("go")
    term.see(CHOICES)
    term.enter("y")
    term.until(Path("started").exists)
    term.send(ctrl("c"))
    term.see("Interrupted.")
    term.ready()
    server.queue(call("shell", command="touch unwanted"))
    term.enter("again")
    term.see(CHOICES, 2)
    term.send(ctrl("c"))
    term.see("Interrupted.", 2)
    term.ready()
    assert server.count == 2
    assert not Path("unwanted").exists()


def test_a_resume_recaps_and_a_compaction_can_be_stopped(server):
    server.respond = lambda r: Reply("x", delay=600) if is_summary_request(r) else prose(2, 300)
    script(server, [f"prompt {n}" for n in range(8)], "--context-window", "8k")
    before = exported("c", "--context")
    with Term(chat_command(server, "--name", "c")) as term:
        term.ready()
        assert re.findall(r"> prompt (\d)", term.text) == ["5", "6", "7"]
        assert term.text.count("shows the rest") == 3
        term.enter("/compact")
        term.until(lambda: is_summary_request(server.requests[-1]))
        term.until(lambda: re.match("[⠀-⣿] ", term.cursor_row), "a spinner")
        term.send(ctrl("c"))
        term.see("Interrupted.")
        term.ready()
        assert exported("c", "--context") == before
        term.ask("/compact rules", "→")
        term.ask("/new", "Started")
        term.ask("/resume c", "> prompt 7")


def test_text_typed_during_a_reply_is_the_next_message(server, term, gate):
    server.queue(lambda _: gate.wait() and "The first answer.")
    term.enter("first")
    term.see("Waiting for the model")
    term.send("second")
    term.see("> second")
    term.send("\r")
    term.see("Queued (next step): second")
    term.until(lambda: "> second" not in term.text)
    term.paste("a\rb\r")
    term.see("> a↵b")
    gate.set()
    term.see(DEFAULT_TEXT)
    term.see("> a\n  b")
    assert "> first\n\nThe first answer.\n\n> second\n" in term.text
    assert [request.messages[-1]["content"] for request in server.requests] == ["first", "second"]


def test_text_typed_ahead_answers_no_question(server, term, gate):
    server.queue(lambda _: gate.wait() and call("shell", command="touch made"))
    term.enter("go")
    term.see("Waiting for the model")
    term.send("y")
    term.see("> y")
    gate.set()
    term.see(CHOICES)
    term.send("a")
    term.until(lambda: term.cursor_row.endswith(": a"))
    term.send("k hair")
    term.see(CHOICES, 2)
    term.enter("n")
    term.see(DEFAULT_TEXT)
    term.ready("yak hair")
    assert not Path("made").exists()


def test_answers_to_a_question(server, term):
    Path("f.txt").write_text("old\n")
    server.queue(
        call("read", path="f.txt"),
        call("write", path="f.txt", content="new\n"),
        call("write", path="../outside", content="x"),
        call("shell", command="seq 50"),
        call("shell", command="seq 50"),
    )
    term.enter("go")
    term.see(CHOICES)
    assert (term.style_of("-old").fg, term.style_of("+new").fg) == ("red", "green")
    term.enter("yes")
    term.see(f"{CHOICES}, or say why not:")
    term.enter("n")
    term.see("[a]lways for exactly:seq 50")
    term.ask("a", DEFAULT_TEXT)
    assert Path("f.txt").read_text() == "new\n"
    assert term.text.count("✓ shell seq 50") == 2 and not Path("../outside").exists()
    assert term.text.count("+new") == 1
    assert server.count == 6
    folded = re.search(r"✓ shell seq 50  → 50 lines, (/recall \S+)", term.text)
    term.ask(folded[1], "49\n50")


def test_a_question_hides_nothing(server, term):
    command = "rm x" + " " * 5_000 + "; a\x1b[2K\rb\u200b" + "\n" * 99 + "echo " + "z" * 1_500
    server.queue(call("shell", command=command))
    term.enter("go")
    term.see(CHOICES)
    assert "│ rm x ⟨5,000 spaces⟩ ; a\\x1b[2K\\rb\\u200b\n│ ⟨98 empty lines⟩\n│ echo z" in term.text
    assert term.text.count("z") == 1_500
    assert "scroll up" in term.text


def test_no_escape_code_reaches_the_terminal(server):
    codes = "\x1b]0;title\x07\x1b[41m\x9b2J\u202e"
    text = (
        f"{codes} &#27;[41m [a](x{codes}) [red]<b>x</b>\n```{codes}\n{codes}\n```\n|{codes}|\n|-|"
    )
    Path("f").write_text(codes)
    calls = [
        ("shell", {"command": f"cat f # {codes}"}),
        ("write", {"path": codes, "content": codes}),
    ]
    server.queue(Reply(text, calls, reasoning=codes, piece=1))
    with Term(chat_command(server, "-y"), columns=200) as term:
        term.ready()
        term.paste(codes[:-1])
        term.ask("", DEFAULT_TEXT)
        term.ask("!cat f", "\n\\x9b2J")
        assert "&#27;[41m" in term.text and "[red]<b>x</b>" in term.text
        assert not re.search("\x1b]|\x07|\x1b\\[41m|\x9b|\u202e", term.raw)


def test_a_retry_voids_the_text_so_far(server, term):
    server.queue(Reply("Half an ans", drop=True, gap=0.01), "The whole answer.")
    term.ask("go", "The whole answer.")
    assert re.search("Half an ans\n\n↑ .*discarded.\nRetrying.*The whole", term.text, re.DOTALL)


def test_markdown_follows_the_width(server, term):
    server.queue(MARKDOWN, prose(1, 40))
    term.ask("go", "return 1")
    assert "Some bold and code.\n\n```python\ndef f():\n    return 1\n```" in term.text
    assert term.style_of("bold").bold and term.style_of("return").fg == "magenta"
    term.resize(40)
    term.enter("again")
    term.until(lambda: term.text.partition("> again")[2].split()[:40] == prose(1, 40).split())


@pytest.mark.parametrize(
    ("env", "forbidden"),
    [({"NO_COLOR": "1"}, r"\x1b\[(\d+;)*(3|4|9|10)\d[;m]"), ({"TERM": "dumb"}, "\x1b")],
)
def test_plain_terminals(server, env, forbidden):
    server.queue(Reply(MARKDOWN, [("write", {"path": "f", "content": "x"})], delay=0.1))
    with Term(chat_command(server), columns=60, env=env) as term:
        term.ready()
        term.enter("hellp\x7fo")
        term.see(CHOICES)
        term.ask("y", DEFAULT_TEXT)
        term.ask("/status", "Compaction")
        term.enter("/exit")
        assert term.ended() == 0
        assert "> hello\n" in term.text and "`code`" in term.text
        assert not re.search(forbidden, term.raw)
