"""The prompt: the text being written, with the search, the menu and the toolbar right under it."""

import asyncio
from collections.abc import Callable
from selectors import SelectSelector

from prompt_toolkit.application import Application
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.data_structures import Size
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import merge_key_bindings
from prompt_toolkit.key_binding.bindings.auto_suggest import load_auto_suggest_bindings
from prompt_toolkit.layout import (
    BufferControl,
    CompletionsMenu,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.processors import AppendAutoSuggestion
from prompt_toolkit.output import ColorDepth, DummyOutput, Output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from gptcompact.repl.completion import COMMAND_NAME
from gptcompact.repl.keyboard import Keyboard
from gptcompact.repl.keys import key_bindings
from gptcompact.repl.screen import Screen
from gptcompact.repl.toolbar import Toolbar
from gptcompact.repl.typeahead import TypeAhead
from gptcompact.repl.views import PROMPT, show_entry
from gptcompact.text import printable

_MENU_ROWS = 8
_STYLES = {
    "lead": "bold ansicyan",
    "toolbar": "dim",
    "auto-suggestion": "dim",
    "completion-menu.completion.current": "reverse",
    "completion-menu.meta": "dim",
    "scrollbar.button": "dim reverse",
    "incsearch.current": "reverse",
}
_FIRST_FRAME_SECONDS = 0.05


class Prompt:
    """The editor in which the user writes the next entry."""

    def __init__(
        self,
        screen: Screen,
        keyboard: Keyboard,
        typed: TypeAhead,
        history: History,
        completer: Completer,
    ) -> None:
        self._screen = screen
        self._keyboard = keyboard
        self._typed = typed
        self._toolbar = Toolbar("", "", "", ("",))
        self._echoed = ""
        self._buffer: Buffer = Buffer(
            history=history,
            completer=completer,
            auto_suggest=None if screen.dumb else AutoSuggestFromHistory(),
            complete_while_typing=Condition(self._is_naming_command),
            on_text_changed=self._echo if screen.dumb else None,
        )
        self._app: Application[str] = Application(
            self._layout(),
            Style.from_dict(_STYLES),
            include_default_pygments_style=False,
            key_bindings=merge_key_bindings(
                [load_auto_suggest_bindings(), key_bindings(typed.pastes)]
            ),
            color_depth=ColorDepth.ANSI_COLORS_ONLY if screen.coloured else ColorDepth.MONOCHROME,
            erase_when_done=True,
            terminal_size_polling_interval=None,
            input=keyboard,
            output=self._output(),
        )
        self._app.renderer.style = Style.from_dict(_STYLES)  # Not the default's grey backgrounds.

    def read(self, toolbar: Toolbar, when_shown: Callable[[], None]) -> str:
        """Go on with the text typed ahead. Raises EOFError for Ctrl-D."""
        self._toolbar, self._echoed = toolbar, ""
        self._buffer.reset(self._typed.draft.buffer.document)
        self._typed.draft.take()
        self._screen.gap()
        if self._screen.dumb:
            self._screen.line(f"[{toolbar.fitted(self._screen.width - 2)}]")
            self._screen.write(PROMPT)
            self._echo(self._buffer)
        self._screen.flush()
        # Not the default selector: macOS's cannot watch /dev/tty.
        runner = asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(SelectSelector()))
        with runner:
            runner.get_loop().call_later(_FIRST_FRAME_SECONDS, when_shown)
            text = runner.run(self._app.run_async())
        self._typed.feed(get_typeahead(self._keyboard))  # The keys that came after Enter.
        self._screen.measure()
        if not self._screen.dumb:
            show_entry(self._screen, text)
        self._screen.end_line()
        self._screen.flush()
        return text

    def _is_naming_command(self) -> bool:
        return bool(COMMAND_NAME.fullmatch(self._buffer.text)) and not self._screen.dumb

    def _layout(self) -> Layout:
        search = SearchToolbar(
            backward_search_prompt="Search back: ",
            forward_search_prompt="Search on: ",
            ignore_case=True,
        )
        control = BufferControl(
            self._buffer,
            [AppendAutoSuggestion()],
            search_buffer_control=search.control,
            preview_search=True,
        )
        text = Window(control, wrap_lines=True, dont_extend_height=True, get_line_prefix=_margin)
        toolbar = FormattedTextControl(
            lambda: [("class:toolbar", self._toolbar.fitted(self._size().columns))]
        )
        rows = (text, search, CompletionsMenu(_MENU_ROWS), Window(toolbar, height=1))
        return Layout(HSplit(rows, align=VerticalAlign.TOP), text)

    def _output(self) -> Output:
        """An output that never asks for the cursor's place: the reply could land in a paste."""
        if self._screen.dumb:
            return DummyOutput()
        return Vt100_Output(self._screen.stream, self._size, enable_cpr=False)

    def _size(self) -> Size:
        self._screen.measure()
        return Size(self._screen.height, self._screen.width)

    def _echo(self, buffer: Buffer) -> None:
        """Show the edit on a terminal that cannot move its cursor."""
        old, new = self._echoed, printable(buffer.text)
        if new.startswith(old):
            self._screen.write(new[len(old) :])
        elif new == old[:-1] and " " <= old[-1] <= "~":
            self._screen.write("\b \b")
        else:
            self._screen.write(f"\n{PROMPT}{new}")
        self._echoed = new
        self._screen.flush()


def _margin(line: int, wraps: int) -> StyleAndTextTuples:
    return [("class:lead", " " * len(PROMPT) if line or wraps else PROMPT)]
