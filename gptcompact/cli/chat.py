"""The flags of `gptcompact chat`."""

from typing import IO, Any

import click

from gptcompact.cli.options import setting_options, stored_names
from gptcompact.config import Settings
from gptcompact.config.declare import declarations
from gptcompact.errors import UsageFailure


@click.command()
@click.argument("prompt", nargs=-1, metavar="[PROMPT]")
@click.option(
    "--name",
    metavar="NAME",
    shell_complete=stored_names,
    help="Continue this conversation, or create it.",
)
@click.option(
    "-c",
    "--continue",
    "latest",
    is_flag=True,
    help="Continue this directory's latest conversation.",
)
@click.option("--fork", is_flag=True, help="With --name or -c: work on a copy.")
@click.option(
    "-n", "--non-interactive", is_flag=True, help="Never prompt; exit when the work is done."
)
@click.option(
    "--script",
    type=click.File("rb"),
    metavar="FILE|-",
    help="Run each line as a prompt or a slash command.",
)
@click.option("-y", "--yes", is_flag=True, help="Run tools without asking.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON event a line; `result` comes last."
)
@setting_options(declarations(Settings))
def chat(
    prompt: tuple[str, ...],
    non_interactive: bool,
    script: IO[bytes] | None,
    as_json: bool,
    **session: Any,
) -> None:
    """Chat in a terminal, through a pipe, or from a script.

    Piped input is material for PROMPT, or without one the prompt itself.

    \b
    Examples:
      gptcompact chat -m ollama/qwen3
      cat huge.log | gptcompact chat -n "what failed?"
      gptcompact chat -n -y --verify pytest "make the tests pass"
    """
    from gptcompact.cli.launch import Flags, launch

    launch(Flags(" ".join(prompt), non_interactive, script, as_json, session))


def report_usage_error(text: str) -> None:
    from gptcompact.batch.json_lines import JsonLines

    JsonLines().finish(None, UsageFailure(text))
