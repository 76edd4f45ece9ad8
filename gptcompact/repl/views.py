"""How finished things look: what the user entered, tool calls, diffs and a command's output."""

import re

from gptcompact.events import Output, ToolEnd
from gptcompact.repl.screen import (
    BLUE,
    BOLD,
    CYAN,
    DIM,
    GREEN,
    MAGENTA,
    RED,
    Screen,
    clipped,
    width_of,
)
from gptcompact.text import one_line, plural, printable

PROMPT = "> "
_ARROW = "  → "
_MOST_DIFF_LINES, _MOST_FAILURE_LINES = 40, 4
_MOST_FOR_NAME, _LEAST_FOR_LABEL = 20, 12  # Columns.
_BAR_STYLES = {"█": BLUE, "▓": MAGENTA, "▒": GREEN, "░": CYAN, "·": DIM}
_BAR_RUN = re.compile(f"([{''.join(_BAR_STYLES)}])\\1*")


def brief(text: str, room: int) -> str:
    """The start of the text, printable and in at most `room` columns."""
    return clipped(printable(one_line(text, max(room, 1))), room)


def on_one_row(text: str) -> str:
    """The text with each line break shown as a sign."""
    return printable(text).replace("\n", "↵").replace("\t", " ")


def prompt_mark(screen: Screen) -> str:
    return screen.paint(PROMPT, BOLD, CYAN)


def show_entry(screen: Screen, text: str) -> None:
    screen.gap()
    margin = prompt_mark(screen)
    for line in printable(text).strip("\n").split("\n"):
        screen.line(margin + screen.paint(line, BOLD))
        margin = " " * len(PROMPT)


def show_call(screen: Screen, end: ToolEnd, label: str) -> None:
    """A row or two, with the result if it is short. A longer failure adds its last lines."""
    message, text = end.message, end.message.content.strip()
    mark = screen.paint("✗", RED) if message.failed else screen.paint("✓", GREEN)
    head = f"{mark} {screen.paint(brief(end.call.name, _MOST_FOR_NAME), BOLD)} "
    room = screen.width - 1 - width_of(head)
    result = _ARROW + brief(text, screen.width)
    fits = "\n" not in text and width_of(result) < screen.width
    if not fits:
        size = "long output" if message.blob else plural(text.count("\n") + 1, "line")
        result = f"{_ARROW}{size}, /recall {message.id}"
    if (beside := room - width_of(result)) >= min(len(label), max(room // 3, _LEAST_FOR_LABEL)):
        screen.line((head + brief(label, beside)).rstrip() + screen.paint(result, DIM))
    else:
        screen.line(head + brief(label, room))
        screen.line(result, DIM)
    if message.failed and not fits:
        for line in text.rsplit("\n", _MOST_FAILURE_LINES)[-_MOST_FAILURE_LINES:]:
            screen.write("  ")
            screen.flow(screen.paint(brief(line, 2 * room), RED), "  ")
            screen.end_line()


def diff_style(line: str) -> str:
    return {"+": GREEN, "-": RED, "@": DIM}.get(line[:1], "")


def show_diff(screen: Screen, diff: str) -> None:
    lines = diff.split("\n")
    for line in lines[:_MOST_DIFF_LINES]:
        shown = clipped(printable(line[: screen.width].rstrip("\r")), screen.width - 3)
        screen.line(screen.paint("│ ", DIM) + screen.paint(shown, diff_style(line)))
    if rest := len(lines[_MOST_DIFF_LINES:]):
        screen.line(f"│ … {plural(rest, 'more line')}", DIM)


def show_output(screen: Screen, output: Output) -> None:
    text = printable(output.text)
    if output.data and "parts" in output.data:
        text = _BAR_RUN.sub(lambda run: screen.paint(run[0], _BAR_STYLES[run[1]]), text)
    screen.line(text)
