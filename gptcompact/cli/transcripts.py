"""Commands that take or give a whole transcript."""

import os
from contextlib import suppress
from typing import IO, Any

import click

from gptcompact.cli.options import model_options, parsed_by, stored_names
from gptcompact.cli.stored import open_store, say
from gptcompact.config.checks import token_count
from gptcompact.errors import UsageFailure
from gptcompact.text import plural

_file = click.argument("file", type=click.File("rb"), metavar="FILE|-")


def _read(file: IO[bytes]) -> bytes:
    from gptcompact.files import read_limited
    from gptcompact.transcripts import MAX_BYTES

    return read_limited(file, "The transcript", MAX_BYTES)


@click.command()
@_file
@click.option(
    "--budget",
    required=True,
    metavar="N",
    callback=parsed_by(token_count),
    help="The most tokens to print, such as 8k.",
)
@click.option(
    "--strategy",
    type=click.Choice(["rules", "auto", "resume"], case_sensitive=False),
    default="rules",
    help="`rules`, the default, needs no model.",
)
@click.option("--focus", default="", metavar="TEXT", help="What to keep above all.")
@model_options
def compact(file: IO[bytes], budget: int, strategy: str, focus: str, **flags: Any) -> None:
    """Compact a transcript to a budget.

    OpenAI messages go to stdout, and a report to stderr.

    \b
    Example:
      gptcompact compact messages.json --budget 8k > smaller.json
    """
    import json

    from gptcompact.compaction.standalone import compact_transcript
    from gptcompact.text import decode
    from gptcompact.transcripts import read_transcript

    data = _read(file)
    transcript = read_transcript(data)
    for warning in transcript.warnings:
        say(warning)

    def as_given() -> Any:
        with suppress(ValueError):  # One message a line.
            whole = json.loads(decode(data)) if transcript.format == "OpenAI" else None
            return whole.get("messages") if isinstance(whole, dict) else whole
        return None

    summariser = None
    if strategy != "rules":
        from gptcompact.cli.summariser import model_summariser

        summariser = model_summariser(flags, strategy, focus)
    done = compact_transcript(
        transcript.messages, as_given, budget, focus, summariser, strategy != "resume"
    )
    click.echo(json.dumps(done.items))
    say(done.report)


@click.command("import")
@_file
@click.option(
    "--name", metavar="NAME", help="By default it is made from the title or the first prompt."
)
def import_(file: IO[bytes], name: str | None) -> None:
    """Make a conversation from another tool's transcript.

    Reads OpenAI messages, Claude Code, Codex and gptme transcripts, and ChatGPT exports. Prints
    the new name.
    """
    import shlex

    from gptcompact.commands.transfer import imported
    from gptcompact.config import find_paths, working_directory
    from gptcompact.config.file import load_settings
    from gptcompact.log.store import name_from
    from gptcompact.providers import key_names
    from gptcompact.search import Index
    from gptcompact.secrets import Keys
    from gptcompact.transcripts import read_transcripts

    store, transcripts = open_store(), read_transcripts(_read(file))
    if name and len(transcripts) > 1:
        raise UsageFailure(f"The file holds {len(transcripts):,} conversations. Leave out --name.")
    keys = Keys(key_names(load_settings(find_paths().config_file)))
    index = Index(store.index_path, say)
    cwd = str(working_directory()) if len(transcripts) == 1 else ""  # A bulk leaves `-c` alone.
    for transcript in transcripts:
        for warning in transcript.warnings:
            say(warning)
        messages = list(map(keys.scrub, transcript.messages))
        opening = next((m.content for m in messages if m.is_prompt), "")
        source = imported(messages, cwd).folder
        conversation = store.save(source, name or "", stem=name_from(transcript.title or opening))
        if transcript.updated and not cwd:
            os.utime(conversation.log_path, (transcript.updated, transcript.updated))
        index.update(conversation.name, conversation.folder)
        conversation.close()
        click.echo(conversation.name)
        say(
            f"Imported {plural(len(transcript.messages), 'message')} from {transcript.format}. "
            f"Continue with: gptcompact chat --name {shlex.quote(conversation.name)}"
        )


@click.command()
@click.argument("name", shell_complete=stored_names)
@click.option(
    "--format",
    "form",
    type=click.Choice(["md", "json"], case_sensitive=False),
    default="md",
    help="Markdown, the default, or OpenAI messages.",
)
@click.option("--context", is_flag=True, help="Only what the model is sent now.")
def export(name: str, form: str, context: bool) -> None:
    """Print a conversation's whole original history."""
    from gptcompact.commands.transfer import exported

    click.echo(exported(name, open_store().folder(name), form, context=context))


COMMANDS = (compact, import_, export)
