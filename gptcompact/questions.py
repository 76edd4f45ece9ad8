"""What every front end needs to put a question: its answers, and text in which nothing hides."""

import re

from gptcompact.events import Answer, Question, Refusal
from gptcompact.text import plural

_PADDING = re.compile(r"[ \t]{41,}")
_EMPTY_LINES = re.compile(r"\n(?:[ \t]*+\n){3,}")
# Letters and signs that Unicode calls printable, and that draw nothing.
_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def answers_to(question: Question) -> dict[str, Answer]:
    """By the word that gives each."""
    answers: dict[str, Answer] = {"yes": "yes", "no": Refusal()}
    if question.scope:
        answers["always"] = "always"
    if question.keepable:
        answers["project"] = "project"
    return answers


def detail_lines(question: Question) -> list[str]:
    """The detail as it is shown. Many empty lines are counted, or its start would scroll away."""
    text = _EMPTY_LINES.sub(_counted_lines, question.detail.removesuffix("\n"))
    lines = text.split("\n") if text else []
    return [
        spelt_out(line.removesuffix("\r") if question.syntax == "diff" else line) for line in lines
    ]


def spelt_out(line: str) -> str:
    """Stricter than `printable`: padding is counted, and whatever draws nothing is spelt out."""
    line = _PADDING.sub(lambda run: f" ⟨{len(run[0]):,} spaces⟩ ", line)
    return "".join(
        c if c == "\t" or (c.isprintable() and c not in _BLANK) else ascii(c)[1:-1] for c in line
    )


def _counted_lines(run: re.Match[str]) -> str:
    count = run[0].count("\n") - 1
    return f"\n⟨{plural(count, 'empty line')}⟩\n"
