"""Read the answer to a question, and take no key that was meant for something else."""

import time
from dataclasses import dataclass

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from gptcompact.commands.dispatch import looks_like_command
from gptcompact.events import Answer, Question, Refusal
from gptcompact.questions import answers_to, spelt_out
from gptcompact.repl.keyboard import Keyboard
from gptcompact.repl.line import Line
from gptcompact.repl.screen import DIM, Screen
from gptcompact.repl.typeahead import TypeAhead
from gptcompact.text import printable

_PAUSE_SECONDS = 1.0  # Keys closer together than this belong to the text being typed.


@dataclass(frozen=True)
class Dialog:
    """One question, asked until it has an answer."""

    screen: Screen
    keyboard: Keyboard
    typed: TypeAhead
    question: Question
    takes_reason: bool  # Text that is no answer refuses, and is the reason.

    def ask(self) -> Answer:
        while True:
            self._await_pause()
            self.screen.flow(self._offer())
            self.screen.write(" ")
            line = Line(self.typed.pastes)
            try:
                answer = self._read(line)
            except KeyboardInterrupt:  # A reason that was begun can become the next prompt.
                self.typed.draft.buffer.insert_text(line.text)
                raise
            if answer:
                self.screen.flush()
                return answer
            self.screen.say("(kept for your next message)", DIM)

    @property
    def _is_open_to_reason(self) -> bool:
        """Someone in mid-sentence may be going on with that sentence."""
        return self.takes_reason and not self.typed.draft.text

    def _offer(self) -> str:
        parts = ["[y]es", "[n]o"]
        if self.question.scope:
            parts.append(f"[a]lways for {spelt_out(self.question.scope)}")
        if self.question.keepable:
            parts.append("always in this [p]roject")
        if self._is_open_to_reason:
            parts.append("or say why not")
        return ", ".join(parts) + ":"

    def _await_pause(self) -> None:
        """Keys that came before the question, or right after such keys, are not for it."""
        while True:
            self.typed.feed(self._keys())
            typing = self.typed.draft.text or self.typed.queue
            left = self.keyboard.last_key + _PAUSE_SECONDS - time.monotonic()
            if not typing or left <= 0:
                return
            hint = self.screen.paint("Pause your typing to answer.", DIM)
            self.screen.flush(hint, self.typed.rows(self.screen))
            if not self.keyboard.wait(left):
                return

    def _read(self, line: Line) -> Answer | None:
        """None if the keys were no answer. They then join the text typed ahead.

        Every answer needs Enter, since a reason may begin with its letter and pause there.
        """
        takes_reason = self._is_open_to_reason
        while True:
            self._draw(line)
            if not self.keyboard.wait(None):
                return self._conclude("no")
            for press in (rest := iter(self._keys())):
                if press.key == Keys.ControlD and not line.text:
                    return self._conclude("no")
                if self._is_enter(line, press) and line.text.strip():
                    answer = self._conclude(line.text)
                elif line.text.strip() and not self._word(line.text) and not takes_reason:
                    answer = None
                    self.typed.draft.buffer.insert_text(line.text)
                else:
                    continue
                self.typed.feed(rest)
                return answer

    def _is_enter(self, line: Line, press: KeyPress) -> bool:
        if press.key == Keys.ControlJ and self._word(line.text):  # As a program may send it.
            return True
        return line.press(press)

    def _word(self, text: str) -> str | None:
        """The answer's word that the text begins."""
        start = text.strip().lower()
        return next(
            (word for word in answers_to(self.question) if start and word.startswith(start)), None
        )

    def _conclude(self, text: str) -> Answer | None:
        if word := self._word(text):
            self.screen.write(word + "\n")
            return answers_to(self.question)[word]
        if looks_like_command(text):
            self.typed.queue.append(text)
            return None
        self.screen.flow(printable(text).replace("\n", " "))
        self.screen.end_line()
        return Refusal(self.typed.pastes.unfolded(text).strip())

    def _keys(self) -> list[KeyPress]:
        keys, escaped = self.keyboard.poll()
        if escaped:
            self.typed.feed(keys)
            raise KeyboardInterrupt
        return keys

    def _draw(self, line: Line) -> None:
        """An answer stands beside the question, and a reason in a row of its own."""
        waiting = self.typed.rows(self.screen)
        if not line.text or self._word(line.text):
            self.screen.flush(printable(line.text.strip()), waiting)
        else:
            self.screen.flush(below=[*waiting, line.row(self.screen)])
