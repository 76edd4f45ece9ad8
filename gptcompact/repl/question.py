"""How a question looks. Nothing in it can hide from the user."""

from gptcompact.events import Question
from gptcompact.questions import detail_lines, spelt_out
from gptcompact.repl.screen import BOLD, CYAN, DIM, Screen, width_of
from gptcompact.repl.views import diff_style


def show_question(screen: Screen, question: Question) -> None:
    screen.gap()
    screen.say(spelt_out(question.title), BOLD)
    rows = 0
    for line in detail_lines(question):
        style = {"diff": diff_style(line), "shell": CYAN, "text": ""}[question.syntax]
        screen.line(screen.paint("│ ", DIM) + screen.paint(line, style))
        rows += 1 + (width_of(line.expandtabs()) + 1) // screen.width
    if rows > screen.height - 3:
        screen.say(f"{spelt_out(question.title)} It takes {rows:,} rows: scroll up for all.", BOLD)
