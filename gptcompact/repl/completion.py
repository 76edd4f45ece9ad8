"""What Tab offers: commands, their arguments and `@paths`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import expanduser

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from gptcompact.commands.registry import Command, Commands
from gptcompact.errors import Failure
from gptcompact.repl.views import brief
from gptcompact.session import Session
from gptcompact.text import printable

COMMAND_NAME = re.compile(r"/[\w-]*")
_MENTION = re.compile(r"(?<![^\s(])@((?:\\ |\S)*)$")
_ENDS_IN_PATH = re.compile(r"(?:!\S+|/export) ")
_MOST_PATHS = 500
_MOST_HELP = 100  # Columns. A skill's description can be a paragraph.


class Completions(Completer):
    """Completes commands, their arguments and paths."""

    def __init__(self, session: Session, commands: Commands) -> None:
        self._session = session
        self._commands = commands

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        text = document.text_before_cursor
        name, _, rest = text.partition(" ")
        with suppress(OSError, ValueError, Failure):
            if COMMAND_NAME.fullmatch(text):
                yield from self._names(text)
            elif mention := _MENTION.search(document.current_line_before_cursor):
                yield from self._paths(mention[1])
            elif _ENDS_IN_PATH.match(text):
                yield from self._paths(re.split(r"(?<!\\) ", text)[-1])
            elif (command := self._commands.get(name.lower())) and "\n" not in text:
                yield from self._arguments(command, rest.lstrip())

    def _names(self, start: str) -> Iterator[Completion]:
        for name, command in self._commands.items():
            if name.startswith(start.lower()):
                yield Completion(name, -len(start), display_meta=brief(command.help, _MOST_HELP))

    def _arguments(self, command: Command, rest: str) -> Iterator[Completion]:
        """A choice may hold spaces, as a conversation's name may."""
        choices = [choice for choice in command.complete(self._session) if choice.isprintable()]
        for start in (rest, rest.rpartition(" ")[2]):
            if found := [choice for choice in choices if choice.lower().startswith(start.lower())]:
                return (Completion(choice, -len(start)) for choice in found)
        return iter(())

    def _paths(self, typed: str) -> Iterator[Completion]:
        folder, slash, start = typed.replace("\\ ", " ").rpartition("/")
        with os.scandir(self._session.cwd / expanduser(folder + slash)) as items:  # noqa: PTH111
            names = sorted(
                item.name + "/" * item.is_dir()
                for item in items
                if item.name.lower().startswith(start.lower()) and (start or item.name[0] != ".")
            )
        for name in names[:_MOST_PATHS]:
            if name == printable(name):
                yield Completion(name.replace(" ", "\\ "), -len(typed.rpartition("/")[2]), name)
