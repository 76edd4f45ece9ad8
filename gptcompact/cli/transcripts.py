"""Commands that take or give a whole transcript."""

from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from gptcompact.batch.streams import say
from gptcompact.cli.options import model_options, parsed_by, stored_names
from gptcompact.cli.stored import open_store
from gptcompact.config.checks import token_count


@click.command()
@click.argument("file", type=click.File("rb"), metavar="FILE|-")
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
    from gptcompact.files import read_limited
    from gptcompact.text import decode
    from gptcompact.transcripts import MAX_BYTES, read_transcript

    data = read_limited(file, "The transcript", MAX_BYTES)
    transcript = read_transcript(data, Path(file.name))
    for warning in transcript.warnings:
        say(warning)

    def as_given() -> Any:
        with suppress(ValueError):  # One message a line.
            whole = json.loads(decode(data)) if transcript.format == "OpenAI" else None
            return whole.get("messages") if isinstance(whole, dict) else whole
        return None

    take_notes = None
    if strategy != "rules":
        from gptcompact.cli.notes import note_taker

        take_notes = note_taker(flags, strategy)
    done = compact_transcript(
        transcript.messages, as_given, budget, focus, take_notes, strategy != "resume"
    )
    click.echo(json.dumps(done.items))
    say(done.report)


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(allow_dash=True), metavar="FILE..."
)
@click.option(
    "--name", metavar="NAME", help="By default it is made from the title or the first prompt."
)
def import_(files: tuple[str, ...], name: str | None) -> None:
    """Make conversations from other tools' transcripts.

    Reads the exports of ChatGPT and Claude.ai as they are downloaded, sessions of Claude Code,
    Codex, gptme and pi, and OpenAI messages. `-` is standard input. Prints the new names.

    \b
    Example:
      gptcompact import ~/Downloads/export.zip
    """
    from gptcompact.cli.importing import import_files

    import_files(files, name or "")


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
    from gptcompact.views.export import exported

    click.echo(exported(name, open_store().folder(name), form, context=context))


COMMANDS = (compact, import_, export)
