"""Run one of the user's own command lines, such as a hook, to its end."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gptcompact.running.child import Child


@dataclass(frozen=True)
class Finished:
    """How a command ended, and its two streams."""

    code: int | None  # None when the time ran out.
    output: str
    errors: str


def run_to_end(
    command: str, cwd: Path, environment: Mapping[str, str], timeout: float, *, stdin: bytes
) -> Finished:
    child, code = Child(command, cwd, environment, stdin=stdin), None
    try:
        code = child.wait(timeout)
    finally:
        if code is None:
            child.stop()
        else:
            child.close()
    return Finished(code, child.output.take(), child.errors.take())
