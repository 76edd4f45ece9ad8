"""Prove that one plain command only reads inside the working directory, and shows no secret."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

from gptcompact.judge.place import MOST_FILES, Place
from gptcompact.judge.programs import PROGRAMS, SEARCHES, Arguments, read_arguments
from gptcompact.judge.repository import check_repository
from gptcompact.judge.syntax import Doubt, PlainCommand, Word

_QUOTES_NOTHING = ("c", "l", "L", "count", "files", "files-with-matches", "files-without-match")


def follow_cd(place: Place, commands: list[PlainCommand]) -> tuple[Place, list[PlainCommand]]:
    """Where an opening `cd` leads, and the commands that are sure to run there."""
    first, *rest = commands
    if any(command.words[0] == Word("cd") for command in rest):
        raise Doubt
    if first.words[0] != Word("cd"):
        return place, commands
    target = first.words[-1]
    sure = first.operator in ("&&", ";", "\n") and all(c.operator != "&" for c in rest[:-1])
    # bash takes `link/..` for the folder that holds the link.
    plain = not (target.pattern or target.text[:1] == "-" or ".." in PurePath(target.text).parts)
    here = place.inside(target.text)
    if not (sure and plain and len(first.words) == 2 and os.access(f"{here}/.", os.X_OK)):
        raise Doubt
    return replace(place, here=here), rest


def check_reading(place: Place, command: PlainCommand, probing: bool = True) -> None:
    """Raises Doubt unless it is proven. Without `probing`, git and searches are taken on trust."""
    program, *words = command.words
    if program == Word("echo"):
        for name in place.expand(word for word in words if word.pattern):
            place.inside(name)
        return
    name, words = _name_and_arguments(program, words)
    texts = place.expand(words)
    arguments = read_arguments(name, texts)
    place.program(program.text)
    # The order of a `*`'s matches depends on the locale, so none may be a script or a pattern.
    no_paths = Counter(texts) - Counter(arguments.operands)
    for matches in (place.expand([word]) for word in words if word.pattern):
        if len(matches) > 1 and not no_paths.keys().isdisjoint(matches):
            raise Doubt
    for written in {*arguments.operands, *arguments.values}:
        _check_path(place, name, written)
    if probing and program.text == "git":
        top = check_repository(place)
        if PROGRAMS[name].shows_content:
            place.inside(str(top))  # Or the history would show files from outside.
    if probing and name in SEARCHES:
        _check_search(place, name, texts, arguments)


def _name_and_arguments(program: Word, words: list[Word]) -> tuple[str, list[Word]]:
    if program != Word("git"):
        return program.text, words
    words = words[1:] if words[:1] == [Word("--no-pager")] else words
    return " ".join(word.text for word in (program, *words[:1])), words[1:]


def _check_path(place: Place, name: str, written: str) -> None:
    path = place.inside(written)
    if not PROGRAMS[name].shows_content:
        return
    in_revision = written.rpartition(":")[2]  # As in `git show HEAD:.env`.
    if place.is_secret(written) or place.is_secret(in_revision):
        raise Doubt
    if name == "diff" and path.is_dir():
        raise Doubt


def _check_search(place: Place, name: str, words: list[str], arguments: Arguments) -> None:
    """A search of folders names no files, so ask the program which ones it would quote."""
    if name == "grep" and arguments.flags.isdisjoint(("r", "recursive")):
        return
    if not arguments.flags.isdisjoint(_QUOTES_NOTHING):
        return
    found = place.probe(*name.split(), "-l", "--null", *words)
    if len(found) > MOST_FILES:
        raise Doubt
    for written in found:
        _check_path(place, name, written)
