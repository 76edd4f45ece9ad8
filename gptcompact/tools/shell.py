"""The `shell` tool, which also serves `!command` and `--verify`."""

from gptcompact.events import Question
from gptcompact.messages import Facts
from gptcompact.session import Session
from gptcompact.tools import process
from gptcompact.tools.registry import STRING, Result, Tool, Use, spec

# With no terminal, anything that waits for a person would only wait out the time limit.
_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
}


def run_command(session: Session, command: str) -> Result:
    seconds = session.settings.shell_timeout
    done = process.run(command, session.cwd, session.keys.environment() | _UNATTENDED, seconds)
    facts = Facts("run", session.keys.redact(command), done.code)
    if done.code == 0:
        return Result(done.output, facts=facts)
    ending = f"[killed after {seconds:g} s]" if done.code is None else f"[exit {done.code}]"
    gap = "" if done.output[-1:] in ("", "\n") else "\n"
    return Result(done.output + gap + ending, failed=True, facts=facts)


def _shell(use: Use) -> Result:
    command = use.arguments["command"]
    use.approve(Question("Run this command?", command, "shell", scope="commands"))
    return run_command(use.session, command)


SHELL = Tool(
    spec("shell", "Run a command in a fresh bash, without stdin.", {"command": STRING}), _shell
)
