"""What the user types while the program works."""

from collections import deque
from collections.abc import Iterable
from itertools import islice

from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from gptcompact.commands.dispatch import looks_like_command
from gptcompact.repl.line import Line
from gptcompact.repl.pastes import Pastes
from gptcompact.repl.screen import DIM, Screen
from gptcompact.repl.views import brief

_MOST_SHOWN = 3


class TypeAhead:
    """The unfinished line, and the finished ones that wait to be sent."""

    def __init__(self) -> None:
        self.pastes = Pastes()
        self.draft = Line(self.pastes)
        self.queue: deque[str] = deque()  # The lines that were finished with Enter.

    def feed(self, keys: Iterable[KeyPress]) -> None:
        for press in keys:
            if press.key == Keys.Up and self.queue and not self.draft.text:
                self.draft.buffer.insert_text(self.queue.pop())
            elif press.key == Keys.ControlD and not self.draft.text:
                self.queue.append("/exit")
            elif self.draft.press(press) and self.draft.text.strip():
                self.queue.append(self.draft.take())

    def next_words(self) -> str | None:
        """The next line, if it is for the model. Lines behind a command wait for that command."""
        if self.queue and not looks_like_command(self.queue[0]):
            return self.queue.popleft()
        return None

    def hold_back(self) -> None:
        """Queued lines become unfinished text again, so that nothing is sent unasked."""
        if self.queue:
            text = "\n".join(filter(None, [*self.queue, self.draft.text]))
            self.draft.buffer.reset(Document(text))
            self.queue.clear()

    def rows(self, screen: Screen) -> list[str]:
        rows, when = [], "next step"
        for line in islice(self.queue, _MOST_SHOWN):
            when = "after this turn" if looks_like_command(line) else when
            rows.append(screen.paint(brief(f"Queued ({when}): {line}", screen.width - 1), DIM))
        if (more := len(self.queue) - _MOST_SHOWN) > 0:
            rows.append(screen.paint(f"… and {more:,} more", DIM))
        return [*rows, self.draft.row(screen)] if self.draft.text else rows
