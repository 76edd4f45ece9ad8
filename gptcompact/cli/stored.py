"""Commands on stored conversations. None of them needs a model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from gptcompact.batch.streams import say
from gptcompact.cli.options import stored_names
from gptcompact.errors import Failure
from gptcompact.text import printable

if TYPE_CHECKING:
    from gptcompact.log.store import Store

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def open_store() -> "Store":
    from gptcompact.config import find_paths
    from gptcompact.log.store import Store

    return Store(find_paths().data)


def _show(text: str, rows: Iterable[Any], as_json: bool) -> None:
    import json

    if shown := "\n".join(map(json.dumps, rows)) if as_json else printable(text):
        click.echo(shown)


@click.command("list")
@_json_flag
def list_(as_json: bool) -> None:
    """List the conversations, newest first."""
    from gptcompact.views.listing import entry_data, show_entries

    entries = open_store().entries()
    _show(show_entries(entries), map(entry_data, entries), as_json)
    if not entries:
        say("Nothing is stored yet. Start with `gptcompact chat`.")


@click.command()
@click.argument("name", required=False, shell_complete=stored_names)
@_json_flag
def status(name: str | None, as_json: bool) -> None:
    """Show a conversation's context and cost.

    By default it is this directory's latest.
    """
    from gptcompact.config import find_paths, working_directory
    from gptcompact.config.file import load_settings
    from gptcompact.views.status import show_status, stored_status

    store = open_store()
    name = name or store.latest(working_directory())
    if name is None:
        raise Failure("This directory has no conversation. Name one; `gptcompact list` shows them.")
    data = stored_status(name, store.folder(name), load_settings(find_paths().config_file))
    _show(show_status(data), [data], as_json)


@click.command()
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option(
    "--in",
    "within",
    metavar="NAME",
    shell_complete=stored_names,
    help="Search only this conversation.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="The most passages to show (10).",
)
@_json_flag
def search(query: tuple[str, ...], within: str | None, limit: int, as_json: bool) -> None:
    """Find passages in the whole history of every conversation.

    With --in, a message id such as 3.17 prints that message whole.

    \b
    Example:
      gptcompact search "why did we drop redis" --in backend
    """
    from dataclasses import asdict

    from gptcompact.search import Index

    store, words = open_store(), " ".join(query)
    if within and _show_message(store, within, words, as_json):
        return
    folders = {within: store.folder(within)} if within else store.folders()
    hits = Index(store.index_path, say, say).search(words, folders, limit) if folders else []
    text = "\n\n".join(f"{hit.conversation} {hit.id} {hit.role}\n{hit.quoted}" for hit in hits)
    _show(text, [asdict(hit) for hit in hits], as_json)
    if not hits:
        say("Nothing matches.")


def _show_message(store: "Store", name: str, message_id: str, as_json: bool) -> bool:
    from gptcompact.log import reader
    from gptcompact.messages import MESSAGE_ID
    from gptcompact.search import message_text

    folder = store.folder(name)
    is_id = MESSAGE_ID.fullmatch(message_id)
    message = is_id and reader.find(folder, reader.read_newest(folder).state, message_id)
    if message:
        text = message_text(reader.whole(folder, message))
        _show(text, [{"conversation": name, "id": message_id, "text": text}], as_json)
    return bool(message)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=stored_names)
def rm(names: tuple[str, ...]) -> None:
    """Delete conversations, with every trace of them. Their forks stay."""
    from gptcompact.search import Index

    store = open_store()
    for name in names:
        store.folder(name)  # A misspelt name stops the command before anything is deleted.
    removed, faults = [], []
    try:
        for name in dict.fromkeys(names):
            try:
                store.remove(name)
                removed.append(name)
            except Failure as failure:
                faults.append(str(failure))
        store.sweep()
    finally:
        Index(store.index_path).forget(*removed)  # Once for all, as it rewrites the index.
        for name in removed:
            say(f"Removed {name}.")
    if faults:
        raise Failure("\n".join(faults))


COMMANDS = (list_, status, search, rm)
