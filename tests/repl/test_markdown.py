"""Streamed Markdown, drawn on an emulated screen."""

import io
import re

import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.repl.markdown import Markdown
from gptcompact.repl.screen import Screen

WIDTH = 40
PARTS = ["word", "other", " ", " ", "\n", "\n", "*", "**", "_", "`", "```", "```py\n", "|", "- "]
PARTS += ["1. ", "> ", "# ", "[", "](", ")", "|-|\n", "\r\n", "<b>", "\\", "    ", '"""', "~~"]
PARTS += ["$$", "\\[\n", "\\]", "^", "{", "}"]
texts = st.lists(st.sampled_from(PARTS), max_size=60).map("".join)


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")


def written(text, piece=7):
    screen = Screen(io.StringIO())
    screen.width = WIDTH
    markdown = Markdown(screen)
    for at in range(0, len(text), piece):
        markdown.feed(text[at : at + piece])
        screen.flush(markdown.held)
    markdown.close()
    screen.flush()
    return screen.stream.getvalue()


def emulated(text, piece=7):
    screen = pyte.Screen(WIDTH, 130)
    pyte.Stream(screen).feed(written(text, piece).replace("\n", "\r\n"))
    return screen


def shown(text, piece=7):
    return "\n".join(row.rstrip() for row in emulated(text, piece).display).rstrip()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## A **b** *c* _d_ `e *f*`", "A b c d e *f*"),
        ("[docs](http://x/a_b_c) \\*", "docs (http://x/a_b_c) \\*"),
        ("a\r\n\r\n\r\n\r\nb", "a\n\nb"),
        ("- " + "word " * 9, "•" + " word" * 7 + "\n  word word"),
        ("> " + "word " * 9, "│" + " word" * 7 + "\n│ word word"),
        ("x" * 30 + " `git push -f`", "x" * 30 + "\ngit push -f"),
        ("1. ```sh\n   ls\n     -l\n   ```\n**a**", "1. ```sh\nls\n  -l\n```\na"),
        ("````\n```\n**a**\n````\n**a**", "````\n```\n**a**\n````\na"),
        ("| a | b |\n|--|-:|\n| `x|y` | 10 | extra |", "a     b\n───  ──  ─────\nx|y  10  extra"),
        ("是**重点**。" + "字" * 20, "是重点。" + "字" * 15 + "\n" + "字" * 5),
    ],
)
def test_looks(text, expected):
    assert shown(text) == shown(text, 1) == shown(text, 999) == expected


@pytest.mark.parametrize(
    "text",
    [
        "<think>a</think> <!-- b --> &amp; &#27;",
        "2*3*4 a**b**c __init__ snake_case_name",
        "*.py and *.txt, **/*.c, *args, **kwargs",
        "[bold]x[/bold] [/INST] a[0](b) C:\\new",
        r"C:\site\_build\*.txt \\host\_a\_b",
        r"\(\hat{x}_{i} + \hat{y}_{j}\) a\_b",
        r"$x^*y^*$ f^{*}(x)g^{*} (a)*(b)*(c)",
        "$$\na\n- b *c*\n$$\n\\[\n+ d \\\\\n- e\n\\]",
        "[1]: http://example.com",
        "| not | a table |",
        "    x = a *b* c",
    ],
)
def test_what_is_no_markdown_is_left_alone(text):
    assert shown(text) == text


def test_code_gains_no_breaks_or_padding():
    code = "def f():\n\tx = '" + "long " * 300 + "'  \n\n    return 1 * 2\n"
    plain = re.sub("\x1b\\[[0-9;]*m", "", written(f"```python\n{code}```\n", 9_999))
    assert plain == f"```python\n{code}```\n"


def test_a_string_keeps_its_colour_over_lines():
    rows = emulated('```python\n"""a\nif\n"""\nif\n```').buffer
    assert [rows[y][0].fg for y in (2, 4)] == ["green", "magenta"]


def test_a_wide_table_wraps_within_its_cells():
    rows = shown("|key|text|\n|-|-|\n|k|" + "**word** " * 20 + "|").split("\n")
    assert [row[:5] for row in rows[2:]] == ["k    ", "     ", "     "]
    assert " ".join(rows).count("word") == 20


@given(texts, st.integers(1, 9))
def test_the_pieces_make_no_difference(text, piece):
    assert shown(text, piece) == shown(text, 999)


@given(texts)
def test_no_word_is_swallowed(text):
    assert sorted(filter(str.isalpha, shown(text))) == sorted(filter(str.isalpha, text))


@pytest.mark.parametrize("opening", ["", "```python\n", "|a|b|\n|-|-|\n"])
@pytest.mark.parametrize("unit", ["word ", "x", " ", "*a ", "`", "[a](", "字", "|a|b|\n", "- a\n"])
def test_little_is_held_back_and_nothing_is_redrawn(opening, unit):
    screen = Screen(io.StringIO())
    markdown, text = Markdown(screen), opening + unit * (6_000 // len(unit))
    for at in range(0, len(text), 100):
        markdown.feed(text[at : at + 100])
        screen.flush(markdown.held)
        assert len(markdown.held) <= 2_100
    assert len(screen.stream.getvalue()) < 10 * len(text)
