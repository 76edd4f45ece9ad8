"""Play one scene through a pipe, in the REPL, or from Python. Each returns the process's cost."""

import json
from dataclasses import dataclass, field

from tests.support.server import DEFAULT_TEXT

from .terminal import Repl

_IN_PYTHON = """
import json, sys, gptcompact
lines, options = json.load(sys.stdin)
with gptcompact.Chat(**options) as chat:
    for line in lines:
        print(chat.command(line) if line.startswith("/") else chat.ask(line).text)
"""


@dataclass(frozen=True)
class Scene:
    """What a user enters."""

    lines: dict[str, str] = field(default_factory=lambda: {"Go on.": DEFAULT_TEXT})  # And sees.
    options: dict[str, object] = field(default_factory=dict)  # Named as for `Chat`.
    sends: str = ""  # What the last request must hold, so that a failed tool cannot count.

    @property
    def flags(self):
        return [
            f"--{name}" if value is True else f"--{name}={_as_flag(value)}"
            for name, value in self.options.items()
        ]

    @property
    def ending(self):
        return [*self.lines.values()][-1]


def _as_flag(value):
    return value if isinstance(value, str) else json.dumps(value)


def pipe(program, scene):
    text = "\n".join(scene.lines)
    how, stdin = (["--script", "-"], text) if len(scene.lines) > 1 else ([text], "")
    return program.ask(*scene.flags, *how, stdin=stdin, shows=scene.ending)


def repl(program, scene):
    terminal = Repl(program, program.timed(program.path, *program.asking, *scene.flags))
    for line, shown in scene.lines.items():
        terminal.wait_until_it_takes_keys()
        terminal.enter(line.encode())
        terminal.wait_for(shown.encode())
    terminal.leave()
    return program.last_cost()


def python(program, scene):
    given = json.dumps([[*scene.lines], {"model": program.server.model, **scene.options}])
    return program.python(_IN_PYTHON, stdin=given, shows=scene.ending)


INTERFACES = {"Pipe": pipe, "REPL": repl, "Python": python}
