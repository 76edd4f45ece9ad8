"""How a question looks. Nothing in it can hide from the user."""

import re

from gptcompact.events import Question
from gptcompact.repl.screen import BOLD, CYAN, DIM, Screen, width_of
from gptcompact.repl.views import diff_style
from gptcompact.text import plural

_PADDING = re.compile(r"[ \t]{41,}")
_EMPTY_LINES = re.compile(r"\n(?:[ \t]*+\n){3,}")
# Letters and signs that Unicode calls printable, and that draw nothing.
_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def show_question(screen: Screen, question: Question) -> None:
    screen.gap()
    screen.say(visible(question.title), BOLD)
    text = _EMPTY_LINES.sub(_counted_lines, question.detail.removesuffix("\n"))
    rows = 0
    for line in text.split("\n") if text else ():
        style = {"diff": diff_style(line), "shell": CYAN, "text": ""}[question.syntax]
        shown = visible(line.removesuffix("\r") if question.syntax == "diff" else line)
        screen.line(screen.paint("│ ", DIM) + screen.paint(shown, style))
        rows += 1 + (width_of(shown.expandtabs()) + 1) // screen.width
    if rows > screen.height - 3:
        screen.say(f"{visible(question.title)} It takes {rows:,} rows: scroll up for all.", BOLD)


def _counted_lines(run: re.Match[str]) -> str:
    count = run[0].count("\n") - 1
    return f"\n⟨{plural(count, 'empty line')}⟩\n"


def visible(line: str) -> str:
    """Stricter than `printable`: padding is counted, and whatever draws nothing is spelt out."""
    line = _PADDING.sub(lambda run: f" ⟨{len(run[0]):,} spaces⟩ ", line)
    return "".join(
        c if c == "\t" or (c.isprintable() and c not in _BLANK) else ascii(c)[1:-1] for c in line
    )
