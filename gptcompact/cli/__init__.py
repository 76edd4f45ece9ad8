"""The entry point. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import fcntl
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from gptcompact.batch.ending import CLOSED_PIPE, ending_of
from gptcompact.cli import chat, mcp, stored, transcripts
from gptcompact.cli.options import COMPLETE_VARIABLE
from gptcompact.errors import Terminated


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="gptcompact")
def main() -> None:
    """A chat whose conversations never run out of context and never lose anything.

    \b
    Examples:
      gptcompact chat
      git diff | gptcompact chat -n "review this"
      gptcompact search "connection refused"
    """


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for shell completion.

    \b
    Example, for ~/.bashrc:
      eval "$(gptcompact completion bash)"
    """
    _complete(f"{shell}_source")


def _complete(instruction: str) -> int:
    from click.shell_completion import shell_complete

    return shell_complete(main, {}, "gptcompact", COMPLETE_VARIABLE, instruction)


for command in (chat.chat, *stored.COMMANDS, *transcripts.COMMANDS, mcp.mcp):
    main.add_command(command)


def run() -> NoReturn:
    """The whole process is ours here, so this alone may change what is global."""
    gc.set_threshold(100_000, 20, 20)  # Start-up makes many objects and frees few.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, and a log must not get its descriptor.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if fcntl.fcntl(0, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:  # As nohup leaves it.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _terminate)
    code = CLOSED_PIPE
    with suppress(BrokenPipeError):
        code = _run_main()
    _exit(code)


def _exit(code: int) -> NoReturn:
    """Not `sys.exit`, which takes the interpreter apart under threads that are still at work."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


def _run_main() -> int:
    """Not `main()`, which would turn Ctrl-C and a closed pipe into exit code 1."""
    if instruction := os.environ.get(COMPLETE_VARIABLE):
        return _complete(instruction)
    try:
        with main.make_context("gptcompact", sys.argv[1:]) as context:
            main.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.ClickException as error:
        error.show()
        if sys.argv[1:2] == ["chat"] and "--json" in sys.argv:
            chat.report_usage_error(error.format_message())
        return error.exit_code
    except BaseException as error:
        if not (ending := ending_of(error)):
            raise
        code, text = ending
        if text:
            print(f"gptcompact: {text}", file=sys.stderr)
        return code
    return 0


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated(number)
