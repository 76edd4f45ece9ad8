"""Run a command for the `shell` tool, for `!command` or for `--verify`."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gptcompact.events import CommandOutput, Notice
from gptcompact.messages import Facts
from gptcompact.running.child import Child
from gptcompact.running.display import as_shown
from gptcompact.running.live import LiveLines
from gptcompact.secrets.values import in_variable
from gptcompact.session import Session
from gptcompact.text import one_line
from gptcompact.tools.registry import Interrupted, Result

if TYPE_CHECKING:
    from gptcompact.running.sandbox import Sandbox

_START_SECONDS = 1.0  # For a job to fail at once, or to say where it listens.
_NAMED_CHARS = 60
_SANDBOX_NOTE = (
    "[Sandboxed: no network, no secret files, .git is read-only, and only the working directory "
    "and $TMPDIR can be written.]"
)
_UNATTENDED = {
    # With no terminal, anything that waits for a person would only wait out the time limit.
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "PYTHONUNBUFFERED": "1",  # Or its output would come only at its end.
    "GIT_OPTIONAL_LOCKS": "0",  # Or `git status` would write the index.
    "CDPATH": "",  # Or `cd` could lead elsewhere than it was judged to.
}


@dataclass(frozen=True)
class CommandRun:
    """A command's output, and how it ended."""

    command: str
    output: str
    notes: str  # How it ended, unless plainly well.
    code: int | None
    failed: bool

    @property
    def result(self) -> Result:
        gap = "\n" if self.notes and self.output[-1:] not in ("", "\n") else ""
        facts = Facts("run", self.command, self.code)
        return Result(self.output + gap + self.notes, self.failed, facts=facts)


def environment_of(session: Session) -> dict[str, str]:
    return session.keys.environment() | _UNATTENDED


def execute(
    session: Session,
    command: str,
    *,
    seconds: float | None = None,
    background: bool = False,
    by_user: bool = False,
) -> CommandRun:
    """Whatever it leaves running becomes a job. What the user typed is not sandboxed."""
    sandbox = None if by_user else session.sandbox
    notes = _note_removal(session)
    limit = min(seconds or math.inf, math.inf if background else session.settings.shell_timeout)
    live = LiveLines(lambda text: session.emit(CommandOutput(session.keys.redact(text))))
    child = _start(session, command, sandbox)
    try:
        code = child.wait(_START_SECONDS if background else limit, live.hear)
        timed_out = code is None and not background
        goes_on = not timed_out and child.lives_on()
        if timed_out:
            child.stop(live.hear)
        elif not goes_on:
            code = child.wait(0, live.hear)  # The last of it may have ended only now.
            child.close()
        live.finish()
    except BaseException as cause:
        child.stop()
        if isinstance(cause, KeyboardInterrupt):
            raise Interrupted(as_shown(child.output.take()), cause) from None
        raise
    named = session.keys.redact(command)
    output = as_shown(child.output.take(keep_open_line=goes_on))
    if goes_on:
        job = session.jobs.adopt(named, child, limit - _START_SECONDS if background else math.inf)
        if not by_user:  # The user is shown the notes of their own command.
            session.emit(Notice(f"Job {job.number} runs on: {one_line(named, _NAMED_CHARS)}"))
        notes.append(f"[It runs on as job {job.number}.]")
    if code:
        notes += [*([_SANDBOX_NOTE] if sandbox else []), f"[exit {code}]"]
    elif timed_out:
        notes.append(f"[killed after {limit:g} s]")
    return CommandRun(named, output, "\n".join(notes), code, bool(code) or timed_out)


def _start(session: Session, command: str, sandbox: "Sandbox | None") -> Child:
    environment = environment_of(session)
    if not sandbox:
        return Child(command, session.cwd, environment)
    # An unwatched command could print a secret in a form that no redaction knows.
    plain = {name: text for name, text in environment.items() if not any(in_variable(name, text))}
    return Child(command, session.cwd, plain, wrapper=sandbox.wrapper())


def _note_removal(session: Session) -> list[str]:
    if session.cwd.is_dir():
        return []
    gone = f"The working directory {session.cwd} has been removed."
    session.emit(Notice(gone, "warning"))
    return [f"[{gone} Use `cd` or absolute paths.]"]
