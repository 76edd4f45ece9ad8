"""A command's output while it runs, and commands from files, on a pseudo-terminal."""

from pathlib import Path

from tests.support.server import DEFAULT_TEXT, call
from tests.support.terminal import TAB, Term, chat_command

WAIT = "until [ -e go-on ]; do sleep 0.05; done"


def test_a_tools_output_passes_through_and_a_failure_leaves_its_end(server):
    server.queue(call("shell", command=f"seq 1001 1050; {WAIT}; exit 3"))
    with Term(chat_command(server, "-y"), columns=36) as term:
        term.ready()
        term.enter("go")
        term.see("│ 1043\n│ 1044")
        assert "│ 1042" not in term.text
        Path("go-on").touch()
        term.see(DEFAULT_TEXT)
        term.ready()
        assert "│" not in term.text and "\n  1049\n  1050\n  [exit 3]\n" in term.text
        assert "✗ shell seq 1001 1050;" in term.text and "→ 51 lines, /recall" in term.text


def test_the_users_command_shows_live_and_once(term):
    term.enter(f"!seq 1001 1020; {WAIT}; sleep 600 &")
    term.see("1001\n1002")
    Path("go-on").touch()
    term.ready()
    assert term.text.count("1001\n1002") == 1
    assert term.rows[-1].endswith("1 job")


def test_tab_completes_a_saved_prompt(server, home):
    (home / "prompts").mkdir(parents=True)
    (home / "prompts/review.md").write_text("Review $ARGUMENTS closely.")
    with Term(chat_command(server)) as term:
        term.ready()
        term.send(f"/rev{TAB}")
        term.ready("/review")
        term.ask(" the parser", DEFAULT_TEXT)
    assert "Review the parser closely." in server.requests[0].text
