"""Answers to a question, on a pseudo-terminal."""

from pathlib import Path

from tests.support.server import DEFAULT_TEXT, call
from tests.support.terminal import ESC, Term, chat_command

CHOICES = "[y]es, [n]o"


def asked(server, term, path="made"):
    times = term.text.count(CHOICES) + 1
    server.queue(call("write", path=path, content="x"))
    term.enter("go")
    term.see(CHOICES, times)


def test_a_sentence_is_a_refusal_with_its_reason(server, term):
    for reason in ("no, call it Unreleased", "yes but not there", "add a test first"):
        asked(server, term)
        term.ask(reason, DEFAULT_TEXT)
        result = server.requests[-1].messages[-1]
        assert result["role"] == "tool" and reason in result["content"]
    assert not Path("made").exists()


def test_a_reason_may_pause_after_the_letter_of_an_answer(server, term):
    for reason in ("you forgot the test", "add a test first"):
        asked(server, term)
        term.send(reason[0])
        term.see(f"why not: {reason[0]}")
        for _ in range(15):
            term.pump(0.1)
        term.ask(reason[1:], DEFAULT_TEXT)
        assert reason in server.requests[-1].messages[-1]["content"]
    assert not Path("made").exists()


def test_a_command_at_a_question_is_no_reason_and_esc_stops_the_turn(server, term):
    asked(server, term)
    term.queue("/status")
    term.see(CHOICES, 2)
    term.send("no, wait")
    term.see("> no, wait")
    term.send(ESC)
    term.see("Interrupted.")
    term.see("> /status\n  no, wait\nc · ")
    assert server.count == 1 and not Path("made").exists()


def test_project_is_offered_only_where_it_can_be_kept_and_outlasts_the_run(server, term):
    asked(server, term, "../outside")
    assert "[p]roject" not in term.text
    term.ask("p", DEFAULT_TEXT)
    assert not Path("../outside").exists()
    asked(server, term)
    term.see("[p]roject")
    term.ask("p", DEFAULT_TEXT)
    server.queue(call("write", path="later", content="x"))
    with Term(chat_command(server)) as later:
        later.ready()
        later.ask("go", DEFAULT_TEXT)
    assert Path("made").exists() and Path("later").exists()


def test_a_question_of_the_program_takes_no_reason(server, term):
    Path(".env").write_text("A=1")
    term.enter("see @.env")
    term.see(f"{CHOICES}:")
    term.send("hm")
    term.see("(kept for your next message)")
    term.see(CHOICES, 2)
    term.enter("n")
    term.ready("hm")
    assert server.count == 0
