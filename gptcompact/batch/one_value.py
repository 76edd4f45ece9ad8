"""`--schema`: one JSON value on stdout, and only if the whole run succeeds."""

import sys

from gptcompact.batch.plain import Plain
from gptcompact.batch.streams import say
from gptcompact.errors import UsageFailure
from gptcompact.events import Event, Output, Reply, TextDelta, TurnEnd
from gptcompact.text import printable_json


class OneValue:
    """The listener that prints the last prompt's value. All else goes to stderr."""

    def __init__(self) -> None:
        self._plain = Plain()
        self._value = ""

    def emit(self, event: Event) -> None:
        match event:
            case TurnEnd("done" | "completed", value):
                if self._value:
                    say(self._value)
                self._value = value
            case Output(text):
                say(text)
            case Reply(message) if message.calls and message.content.strip():
                say(message.content)
            case TextDelta() | Reply() | TurnEnd():
                pass
            case _:
                self._plain.emit(event)

    def finish(self) -> None:
        if not self._value:
            raise UsageFailure("--schema needs a prompt to answer, and there were only commands.")
        # JSON is UTF-8, whatever the locale.
        sys.stdout.buffer.write(f"{printable_json(self._value)}\n".encode())
