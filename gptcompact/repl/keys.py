"""The prompt's own keys. The rest are prompt_toolkit's, which are Emacs's."""

from functools import partial

import click
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from gptcompact.repl.pastes import Pastes
from gptcompact.text import printable

HELP = (
    ("Enter", "Send; during a turn, at the model's next step"),
    ("Alt-Enter", "Add a line; so do Shift-Enter and Ctrl-J"),
    ("Tab", "Complete a command, its argument or an @path"),
    ("Up, Ctrl-R", "Go back in the history; search it"),
    ("Right", "Take the suggestion"),
    ("Ctrl-X Ctrl-E", "Write in $VISUAL or $EDITOR"),
    ("Esc", "Stop the reply or the tool"),
    ("Ctrl-C", "The same; at the prompt, clear the line"),
    ("Ctrl-D", "Leave"),
)


def key_bindings(pastes: Pastes) -> KeyBindings:
    bindings = KeyBindings()
    add = partial(bindings.add, filter=~is_searching)
    add("enter")(_send)
    add("c-j")(_add_line)
    add("escape", "enter")(_add_line)
    add("tab")(_complete)
    add("c-c")(_clear)
    add(Keys.SIGINT)(_clear)
    add("c-d")(_delete_or_leave)
    add("c-z")(lambda event: event.app.suspend_to_background())
    add("c-x", "c-e")(lambda event: _edit(event.current_buffer, pastes))
    add(Keys.BracketedPaste)(lambda e: e.current_buffer.insert_text(pastes.pasted(e.data)))
    return bindings


def _send(event: KeyPressEvent) -> None:
    if event.current_buffer.text.strip():
        event.current_buffer.append_to_history()
        event.app.exit(result=event.current_buffer.text)


def _add_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _clear(event: KeyPressEvent) -> None:
    """What was cleared is one Up away."""
    event.current_buffer.reset(append_to_history=True)


def _delete_or_leave(event: KeyPressEvent) -> None:
    if event.current_buffer.text:
        event.current_buffer.delete()
    else:
        event.app.exit(exception=EOFError)


def _complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.complete_state and len(buffer.complete_state.completions) > 1:
        buffer.complete_next()
        return
    if not complete_if_sure(buffer):
        buffer.start_completion(insert_common_part=True)


def complete_if_sure(buffer: Buffer) -> bool:
    """Take the only completion at once, so that the keys after the Tab find it done."""
    found = list(buffer.completer.get_completions(buffer.document, CompleteEvent()))
    if len(found) == 1:
        buffer.apply_completion(found[0])
    return len(found) == 1


def _edit(buffer: Buffer, pastes: Pastes) -> None:
    def edit() -> None:
        try:
            text = click.edit(pastes.unfolded(buffer.text), extension=".md", require_save=False)
        except (click.ClickException, OSError, UnicodeError) as error:
            print(printable(f"{error}. Set $VISUAL or $EDITOR to an editor that works."))
        else:
            buffer.document = Document(pastes.folded((text or "").rstrip("\n")))

    run_in_terminal(edit)
