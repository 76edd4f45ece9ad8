"""The rows under the cursor, on an emulated screen."""

import io

import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.repl.activity import MOST_OUTPUT_ROWS, Activity
from gptcompact.repl.screen import Screen, width_of

WIDTH, HEIGHT = 12, 6
frames = st.tuples(
    st.text("ab \n", max_size=14),
    st.text("xy", max_size=4),
    st.lists(st.text("#", min_size=1, max_size=WIDTH - 1), max_size=5),
)


def small_screen():
    screen = Screen(io.StringIO())
    screen.width, screen.height, screen.dumb = WIDTH, HEIGHT, False
    return screen


def emulated(screen):
    terminal = pyte.HistoryScreen(WIDTH, HEIGHT, history=1_000)
    pyte.Stream(terminal).feed(screen.stream.getvalue().replace("\n", "\r\n"))
    above = ["".join(row[x].data for x in range(WIDTH)) for row in terminal.history.top]
    return "\n".join(row.rstrip() for row in [*above, *terminal.display]).rstrip()


@given(st.lists(frames, max_size=12))
def test_rows_below_leave_no_trace(frames):
    plain, busy = small_screen(), small_screen()
    for text, tail, below in frames:
        plain.write(text)
        plain.flush(tail)
        busy.write(text)
        busy.flush(tail, below)
    plain.flush()
    busy.flush()
    assert emulated(busy) == emulated(plain)


@pytest.mark.parametrize(
    "flood", ["line\n" * 20_000, "x" * 100_000 + "\n" * 20], ids=["tall", "wide"]
)
def test_a_flood_from_the_users_command_leaves_its_start_and_end(flood):
    activity, screen = Activity(), small_screen()
    for text in ("first\n", flood, flood, "last\n"):
        activity.print_output(screen, text)
    activity.print_end(screen)
    screen.flush()
    rows = emulated(screen).split("\n")
    assert (rows[0], rows[-1]) == ("first", "last") and 500 < len(rows) < 520
    assert "not shown" in "".join(rows)


def test_a_flood_takes_a_few_rows_and_obeys_no_code():
    activity, screen = Activity(), small_screen()
    activity.add_output("".join(f"{n}\n" for n in range(100_000)))
    activity.add_output("\x1b[2J" + "字" * 100_000 + "\n")
    rows = activity.output_rows(screen)
    assert len(rows) == MOST_OUTPUT_ROWS and "99999" in rows[-2]
    assert all(width_of(row) < WIDTH and "\x1b[2J" not in row for row in rows)
