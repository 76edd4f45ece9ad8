"""`gptcompact import`: read the files, then store each conversation.

Nothing is indexed here, which would take most of the time. A chat or a search does it when needed.
"""

import os
import shlex
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from gptcompact.batch.streams import say
from gptcompact.cli.import_log import digest_of, imported_names, write_imported
from gptcompact.cli.stored import open_store
from gptcompact.config import find_paths, working_directory
from gptcompact.config.file import load_settings
from gptcompact.errors import Failure, UsageFailure, explain
from gptcompact.log.naming import name_from
from gptcompact.log.reader import log_name
from gptcompact.log.store import Store
from gptcompact.providers import key_names
from gptcompact.secrets import Keys
from gptcompact.text import one_line, plural, printable
from gptcompact.transcripts import Transcript, read_transcripts
from gptcompact.transcripts.archives import files_in, transcripts_in

_LABEL_WIDTH = 50


class _StatusLine:
    """A line of progress on a terminal, each written over the last."""

    def __init__(self) -> None:
        self._on, self._shown = sys.stderr.isatty(), ""

    def show(self, label: str, share: float) -> None:
        self._write(f"{label} {share:.0%}")

    def clear(self) -> None:
        self._write("")

    def _write(self, text: str) -> None:
        if self._on and text != self._shown:
            click.echo(f"\r\x1b[K{text}", err=True, nl=False)
            self._shown = text


def import_files(files: Sequence[str], name: str) -> None:
    """One file that cannot be read does not hold up the others, but the exit code tells of it."""
    status, found, failed = _StatusLine(), list[Transcript](), 0
    for file in dict.fromkeys(files):
        where = f"{file}: " if len(files) > 1 else ""
        try:
            transcripts = _read(file, status)
        except (Failure, OSError) as error:
            if len(files) == 1:
                raise
            say(where + explain(error).removeprefix(where))
            failed += 1
            continue
        found += transcripts
        for warning in (warning for transcript in transcripts for warning in transcript.warnings):
            say(where + warning)
    if name and len(found) > 1:
        raise UsageFailure(f"There are {len(found):,} conversations to import. Leave out --name.")
    if found:
        _store_all(found, name, status)
    if failed:
        raise Failure(f"{plural(failed, 'file')} of {len(files):,} could not be imported.")


def _read(file: str, status: _StatusLine) -> list[Transcript]:
    found: list[Transcript] = []
    try:
        for path in files_in(Path(file)) if Path(file).is_dir() else [Path(file)]:
            label = printable(one_line(f"Reading {path.name}", _LABEL_WIDTH))
            status.show(label, 0)
            with sys.stdin.buffer if file == "-" else path.open("rb") as stream:
                for data in transcripts_in(stream):
                    found += read_transcripts(data, path, partial(status.show, label))
    finally:
        status.clear()
    return found


def _store_all(transcripts: list[Transcript], name: str, status: _StatusLine) -> None:
    """One that is stored already is skipped, unless the user gives it a name."""
    store, keys = open_store(), Keys(key_names(load_settings(find_paths().config_file)))
    cwd = str(working_directory()) if len(transcripts) == 1 else ""  # A bulk leaves `-c` alone.
    known = {} if name else imported_names(store)
    new: dict[str, Transcript] = {}
    for done, given in enumerate(transcripts):
        status.show("Saving", done / len(transcripts))
        messages = list(map(keys.scrub, given.messages))
        transcript = replace(given, title=keys.redact(given.title), messages=messages)
        digest = digest_of(transcript.title, messages)
        try:
            if digest not in known:
                known[digest] = _store(store, transcript, name, cwd, digest)
                new[known[digest]] = given
        finally:
            status.clear()
        click.echo(known[digest])
    if new:
        say(_summary(list(new.values()), list(new)))
    if skipped := len(transcripts) - len(new):
        say(f"Skipped {plural(skipped, 'conversation')}: imported before, and unchanged.")


def _store(store: Store, transcript: Transcript, name: str, cwd: str, digest: str) -> str:
    messages = transcript.messages
    opening = next((message.content for message in messages if message.is_prompt), "")
    stem = name_from(transcript.title or opening)
    name, release = store.create(partial(write_imported, messages, cwd, digest), name, stem)
    if not cwd and transcript.updated and 0 < transcript.updated < time.time():
        os.utime(store.folder(name).path / log_name(1), (transcript.updated,) * 2)
    release()
    return name


def _summary(transcripts: list[Transcript], names: list[str]) -> str:
    messages = plural(sum(len(transcript.messages) for transcript in transcripts), "message")
    formats = " and ".join(dict.fromkeys(transcript.format for transcript in transcripts))
    if len(names) == 1:
        way_on = f"gptcompact chat --name {shlex.quote(names[0])}"
        return f"Imported {messages} from {formats}. Continue with: {way_on}"
    return (
        f"Imported {len(names):,} conversations with {messages} from {formats}. "
        "Find one with `gptcompact search` or `gptcompact list`."
    )
