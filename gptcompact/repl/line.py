"""A small line editor, for the times when the prompt is not open."""

from collections.abc import Callable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from wcwidth import clip

from gptcompact.repl.keyboard import is_text
from gptcompact.repl.keys import complete_if_sure
from gptcompact.repl.pastes import Pastes
from gptcompact.repl.screen import REVERSE, Screen, clipped, width_of
from gptcompact.repl.views import on_one_row, prompt_mark

_MOVES: dict[str, Callable[[Document], int]] = {
    Keys.Left: lambda _: -1,
    Keys.Right: lambda _: 1,
    Keys.ControlLeft: lambda text: text.find_start_of_previous_word(WORD=True) or 0,
    Keys.ControlRight: lambda text: text.find_next_word_ending(WORD=True) or 0,
    Keys.Home: Document.get_start_of_document_position,
    Keys.End: Document.get_end_of_document_position,
}
_DELETIONS: dict[str, str] = {  # Each deletes what that move passes over.
    Keys.Backspace: Keys.Left,
    Keys.Delete: Keys.Right,
    Keys.ControlW: Keys.ControlLeft,
    Keys.ControlU: Keys.Home,
    Keys.ControlK: Keys.End,
}
_SAME_AS: dict[str, str] = {
    Keys.ControlA: Keys.Home,
    Keys.ControlE: Keys.End,
    Keys.ControlB: Keys.Left,
    Keys.ControlF: Keys.Right,
    Keys.ControlD: Keys.Delete,
}
_WITH_ALT: dict[str, str] = {
    Keys.Enter: Keys.ControlJ,
    Keys.Backspace: Keys.ControlW,
    "b": Keys.ControlLeft,
    "f": Keys.ControlRight,
}


class Line:
    """Text being typed. The common editing keys work, and the others do nothing."""

    def __init__(self, pastes: Pastes) -> None:
        self.buffer = Buffer()
        self._pastes = pastes
        self._after_alt = False  # Alt arrives as an Escape before its key.

    @property
    def text(self) -> str:
        return self.buffer.text

    def take(self) -> str:
        """The text, which leaves the line empty."""
        text = self.text
        self.buffer.reset()
        return text

    def press(self, press: KeyPress) -> bool:
        """Apply a key. Returns whether it was Enter."""
        with_alt, self._after_alt = self._after_alt, press.key == Keys.Escape
        if with_alt:
            self._edit(_WITH_ALT.get(press.key, ""))
        elif press.key == Keys.BracketedPaste:
            self.buffer.insert_text(self._pastes.pasted(press.data))
        elif is_text(press):
            self.buffer.insert_text(press.data)
        else:
            self._edit(_SAME_AS.get(press.key, press.key))
        return press.key == Keys.Enter and not with_alt

    def row(self, screen: Screen) -> str:
        """The part around the cursor that fits in a row, with the cursor drawn in."""
        document, room = self.buffer.document, screen.width - 6
        before = on_one_row(document.text_before_cursor[-screen.width :])
        after = on_one_row(document.text_after_cursor[: screen.width]) or " "
        if (size := width_of(before)) > room:
            before = "…" + clip(before, size - room + 1, size)
        row = prompt_mark(screen) + before + screen.paint(after[0], REVERSE) + after[1:]
        return clipped(row, screen.width - 1)

    def _edit(self, key: str) -> None:
        buffer, cursor = self.buffer, self.buffer.cursor_position
        if key == Keys.ControlJ:
            buffer.insert_text("\n")
        elif key == Keys.Tab:
            complete_if_sure(buffer)
        elif key in _MOVES:
            buffer.cursor_position += _MOVES[key](buffer.document)
        elif key in _DELETIONS:
            buffer.cursor_position += _MOVES[_DELETIONS[key]](buffer.document)
            start, end = sorted((cursor, buffer.cursor_position))
            buffer.document = Document(self.text[:start] + self.text[end:], start)
