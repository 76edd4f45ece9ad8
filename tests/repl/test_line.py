"""The editor for text that is typed ahead."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.input.vt100_parser import Vt100Parser

from gptcompact.repl.line import Line
from gptcompact.repl.pastes import Pastes
from gptcompact.repl.screen import Screen, width_of
from tests.support.terminal import ALT_ENTER, ESC, LEFT, RIGHT, TAB, UP, ctrl

KEYS = ["a", "字", " ", "\x7f", LEFT, RIGHT, UP, TAB, ALT_ENTER, f"{ESC}b", f"{ESC}f", f"{ESC}[3~"]
KEYS += [*map(ctrl, "aekuwd"), "\x1b[200~\x07\t\u202e long paste\r\x1b[201~"]


def typed(keys):
    line = Line(Pastes())
    Vt100Parser(line.press).feed_and_flush(keys)
    return line


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (f"one two{ctrl('w')}three", "one three"),
        (f"ac{LEFT}b{RIGHT}{RIGHT}d", "abcd"),
        (f"b{ctrl('a')}\x7f{LEFT}a{ctrl('k')}", "a"),
        (f"one two{ESC}b{ctrl('u')}{ctrl('d')}", "wo"),
        (f"a{ALT_ENTER}b{UP}{ESC}OP{ESC}x", "a\nb"),
    ],
)
def test_editing(keys, text):
    assert typed(keys).text == text


@given(st.lists(st.sampled_from(KEYS), max_size=60), st.integers(10, 40))
def test_the_row_fits_and_shows_its_cursor(keys, width):
    screen = Screen(io.StringIO())
    screen.width, screen.dumb = width, False
    row = typed("".join(keys)).row(screen)
    assert width_of(row) < width and "\x1b[7m" in row
    assert not set(row) & set("\n\t\x07\u202e")
