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
_MOST_DIFF_LINES = 40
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
    """One row, with a short result in it. A failure that needs words gets a second row."""
    message, name = end.message, brief(end.call.name, 20)
    text = message.content.strip()
    last = text.rpartition("\n")[2]
    room = screen.width - width_of(name) - 8
    result = brief(text, screen.width)
    fits = "\n" not in text and width_of(result) <= max(room - len(label), room // 2)
    if not fits:
        size = "long output" if message.blob else plural(text.count("\n") + 1, "line")
        result = f"{size}, /recall {message.id}"
    mark = screen.paint("✗", RED) if message.failed else screen.paint("✓", GREEN)
    words = [mark, screen.paint(name, BOLD), brief(label, max(room - width_of(result), 8))]
    screen.line(f"{' '.join(filter(None, words))}  {screen.paint(f'→ {result}', DIM)}")
    if message.failed and not fits:
        screen.line(f"  {brief(last, screen.width - 3)}", RED)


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
