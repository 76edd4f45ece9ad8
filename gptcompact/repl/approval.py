"""Ask for consent: show all that is asked, and take no key that was meant for something else."""

import re
import time
from typing import Literal

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from gptcompact.events import Answer, Question, Refusal
from gptcompact.repl.keyboard import Keyboard, is_text
from gptcompact.repl.screen import BOLD, CYAN, DIM, Screen, width_of
from gptcompact.repl.views import diff_style
from gptcompact.text import plural

_Choice = Literal["yes", "always", "no"]
_PAUSE_SECONDS = 1.0  # Keys closer together than this belong to the text being typed.
_ALONE_SECONDS = 0.35  # A letter that no other follows in this time is no start of a word.
_PADDING = re.compile(r"[ \t]{41,}")
_EMPTY_LINES = re.compile(r"\n(?:[ \t]*+\n){3,}")
# Letters and signs that Unicode calls printable, and that draw nothing.
_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def ask(screen: Screen, keyboard: Keyboard, question: Question) -> Answer:
    _show(screen, question)
    choices: tuple[_Choice, ...] = ("yes", "no", "always") if question.scope else ("yes", "no")
    always = f", [a]lways for {_visible(question.scope)}" if question.scope else ""
    while True:
        _await_pause(screen, keyboard)
        # Someone in mid-sentence may pause anywhere, so then a letter alone is no answer.
        needs_enter = bool(keyboard.draft)
        screen.flow(f"[y]es, [n]o{always}{', then Enter' if needs_enter else ''}:")
        screen.write(" ")
        answer = _read_answer(screen, keyboard, choices, needs_enter)
        screen.write((answer or screen.paint("(kept for your next message)", DIM)) + "\n")
        screen.flush()
        if answer:
            return Refusal() if answer == "no" else answer


def _show(screen: Screen, question: Question) -> None:
    screen.gap()
    screen.say(_visible(question.title), BOLD)
    text = _EMPTY_LINES.sub(_counted_lines, question.detail.removesuffix("\n"))
    rows = 0
    for line in text.split("\n") if text else ():
        style = {"diff": diff_style(line), "shell": CYAN, "text": ""}[question.syntax]
        shown = _visible(line.removesuffix("\r") if question.syntax == "diff" else line)
        screen.line(screen.paint("│ ", DIM) + screen.paint(shown, style))
        rows += 1 + (width_of(shown.expandtabs()) + 1) // screen.width
    if rows > screen.height - 3:
        screen.say(f"{_visible(question.title)} It takes {rows:,} rows: scroll up for all.", BOLD)


def _counted_lines(run: re.Match[str]) -> str:
    count = run[0].count("\n") - 1
    return f"\n⟨{plural(count, 'empty line')}⟩\n"


def _visible(line: str) -> str:
    """Stricter than `printable`: padding is counted, and whatever draws nothing is spelt out."""
    line = _PADDING.sub(lambda run: f" ⟨{len(run[0]):,} spaces⟩ ", line)
    return "".join(
        c if c == "\t" or (c.isprintable() and c not in _BLANK) else ascii(c)[1:-1] for c in line
    )


def _await_pause(screen: Screen, keyboard: Keyboard) -> None:
    screen.flush(screen.paint("Pause your typing to answer.", DIM) if keyboard.ahead else "")
    keyboard.collect()
    while keyboard.ahead and keyboard.wait(
        max(keyboard.last_key + _PAUSE_SECONDS - time.monotonic(), 0)
    ):
        keyboard.collect()


def _read_answer(
    screen: Screen, keyboard: Keyboard, choices: tuple[_Choice, ...], needs_enter: bool
) -> _Choice | None:
    """None if the keys were no answer. They then join the text typed ahead."""
    keys: list[KeyPress] = []
    answer = None
    while True:
        screen.flush("".join(press.data for press in keys))
        if not keyboard.wait(_ALONE_SECONDS if keys and not needs_enter else None):
            return "no" if keyboard.closed else answer
        for press in (pressed := iter(keyboard.read_keys())):
            if press.key == Keys.ControlD or (answer and press.key in (Keys.Enter, Keys.ControlJ)):
                keyboard.ahead += pressed
                return "no" if press.key == Keys.ControlD else answer
            if press.key == Keys.Backspace:
                keys = keys[:-1]
            elif is_text(press):
                keys.append(press)
            answer = _spelt(keys, choices)
            if keys and not answer:
                keyboard.ahead += [*keys, *pressed]
                return None


def _spelt(keys: list[KeyPress], choices: tuple[_Choice, ...]) -> _Choice | None:
    """A paste spells nothing."""
    word = "".join("?" if isinstance(p.key, Keys) else p.key for p in keys).lower()
    return next((choice for choice in choices if word and choice.startswith(word)), None)
