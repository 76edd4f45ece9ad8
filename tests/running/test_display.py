"""Output as a terminal would leave it."""

import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.running.display import as_shown
from gptcompact.running.live import LiveLines

PIECES = ["a", "bc", "word", "\r", "\n", "\r\n", "\b", "\a", "\x1b[31m", "\x1b[?25l", "\x1b]0;t\a"]
MOVES = ["K", "2K", "A", "2A", "C", "3D", "G", "4G", "F", "J"]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("".join(f"\r{n}/400" for n in range(1, 401)) + "\ndone\n", "400/400\ndone\n"),
        ("./a\0./b\0", "./a\n./b\n"),
        ("\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\\x1b(B\tb", "a\tb"),
        ("first run\n\x1b[2J\x1b[Hsecond", "first run\nsecond"),
        ("\x1b[9999C" * 50 + "a", " " * 200 + "a"),
        ("".join(f"{n}%\r{n}!\n" for n in range(300)), "".join(f"{n}!\n" for n in range(300))),
    ],
    ids=["progress", "NUL", "link", "clear", "far jump", "scrolling"],
)
def test_examples(output, shown):
    assert as_shown(output) == shown


@given(st.lists(st.sampled_from(PIECES + [f"\x1b[{move}" for move in MOVES]), max_size=20))
def test_it_agrees_with_a_terminal_emulator(pieces):
    screen = pyte.Screen(100, 25)
    pyte.Stream(screen).feed("".join(pieces).replace("\n", "\r\n"))
    ours = as_shown("".join(pieces)).split("\n")
    assert [row.rstrip() for row in ours + [""] * 25][:25] == [r.rstrip() for r in screen.display]


@given(st.text("ab\x1b[]0;mK\0\r\n\b\x07\x0c"))
def test_no_control_code_is_left(output):
    assert as_shown(output).replace("\n", "").isprintable()


def test_live_lines_are_whole_and_a_flood_is_counted():
    shown = []
    live = LiveLines(shown.append)
    for chunk in (b"caf\xc3", b"\xa9\nsec", b"ret\n" + b"0123456789\n" * 100_000, b"end"):
        live.hear(chunk)
    live.finish()
    first, count, *rest = "".join(shown).splitlines()
    assert first == "café" and rest == ["0123456789"] * (len(rest) - 1) + ["end"]
    assert count == f"[… {100_002 - len(rest):,} lines]"
