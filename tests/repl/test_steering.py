"""Lines entered during a turn, and Esc, on a pseudo-terminal."""

from pathlib import Path

from tests.support.product import exported, prose
from tests.support.server import DEFAULT_TEXT, Reply, call
from tests.support.terminal import ESC, LEFT, TAB, UP, Term, chat_command, ctrl


def begin(server, term, gate):
    """Start a turn whose first step, a read, waits for the gate."""
    Path("a.txt").write_text("from a")
    server.queue(lambda _: gate.wait() and call("read", path="a.txt"))
    term.enter("go")
    term.until(lambda: server.count)


def test_a_line_reaches_the_next_step_and_belongs_to_its_turn(server, term, gate):
    Path("notes.txt").write_text("from the notes")
    begin(server, term, gate)
    term.send(f"see @not{TAB}")
    term.see("> see @notes.txt")
    term.queue("")
    gate.set()
    term.see(DEFAULT_TEXT)
    term.ready()
    assert server.count == 2
    last = server.requests[1].messages[-1]
    assert last["role"] == "user" and last["content"].startswith("see @notes.txt")
    assert "from the notes" in last["content"] and "from a" in server.requests[1].text
    assert term.text.index("✓ read") < term.text.index("> see @notes.txt")
    assert "Queued" not in term.text

    term.ask("/retry", DEFAULT_TEXT)
    again = server.requests[2].text
    assert "go\n\nsee @notes.txt" in again and "from the notes" in again and "from a" not in again
    term.ask("/undo", "began: go")
    assert not [message for message in exported() if message["role"] != "system"]


def test_a_command_waits_for_the_end_and_so_do_the_lines_behind_it(server, term, gate):
    begin(server, term, gate)
    for line in ("for this turn", "/new other", "for the new one"):
        term.queue(line)
    assert "Queued (after this turn): for the new one" in term.text
    gate.set()
    term.see(DEFAULT_TEXT, 2)
    term.ready()
    sent = [request.messages[-1]["content"] for request in server.requests]
    assert sent == ["go", "for this turn", "for the new one"]
    assert "for this turn" not in server.requests[2].text


def test_up_takes_a_queued_line_back(server, term, gate):
    begin(server, term, gate)
    term.queue("use taps")
    term.send(f"{UP}{LEFT}\x7fb")
    term.see("> use tabs")
    gate.set()
    term.see(DEFAULT_TEXT)
    term.until(lambda: term.cursor_row == "> use tabs")
    assert "use ta" not in server.requests[1].text


def test_a_line_that_cannot_be_sent_stops_the_turn_and_is_not_lost(server, term, gate):
    Path("data.bin").write_bytes(b"\0\1")
    begin(server, term, gate)
    term.queue("stop, and use @data.bin")
    gate.set()
    term.see("back.")
    term.ready()
    term.send(UP)
    term.ready("stop, and use @data.bin")
    assert server.count == 1


def test_keys_show_under_streaming_text_and_only_esc_itself_interrupts(server, term):
    server.queue(Reply("word " * 9_000, gap=0.05))
    term.enter("go")
    term.see("word word")
    term.send(f"one{ESC}\rtwo{LEFT}{ESC}b")
    term.see("> one↵two")
    term.see("word", term.text.count("word") + 40)
    assert "Interrupted." not in term.text
    term.send(f"{ctrl('e')}{ctrl('u')}wait")
    term.queue("")
    term.send(ESC)
    term.see("Interrupted.")
    term.ready("wait")
    assert "two" not in term.text and server.count == 1
    assert exported()[-1]["content"].startswith("word word")


def test_ctrl_d_leaves_once_the_turn_is_over(server, term, gate):
    begin(server, term, gate)
    term.send(ctrl("d"))
    term.see("Queued (after this turn): /exit")
    gate.set()
    assert term.ended() == 0
    assert DEFAULT_TEXT in term.text


def test_a_line_larger_than_the_window_is_read_in_parts(server, gate):
    with Term(chat_command(server, "--context-window", "8k")) as term:
        term.ready()
        begin(server, term, gate)
        term.paste(prose(1, 12_000))
        term.see("> [paste 1")
        term.queue("")
        gate.set()
        term.see(DEFAULT_TEXT)
        term.ready()
    assert "You read all of it in parts" in server.requests[-1].text
    assert max(len(request.text) for request in server.requests) < len(prose(1, 12_000))
