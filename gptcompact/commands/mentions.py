"""Find the files that a prompt names: `@path`, `@glob`, and what was dragged into the terminal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from glob import iglob
from itertools import islice
from os.path import expanduser, isdir, isfile, join
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from gptcompact.errors import LimitReached

MOST_MATCHES = 100
_MOST_CUTS = 8  # Of one word, so that a long line without spaces costs few looks at the disk.
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

# As a shell would take it, which is how terminals write a dragged file. Spaces are ASCII ones:
# the names of macOS screenshots hold another kind, unescaped.
_WORD = r"""(?:"[^"\n]{1,1024}"|'(?:'\\''|[^'\n]){1,1024}'|(?:\\.|[^ \t\r\n]){1,1024})"""
# Not after a Latin letter or most signs, as in an address. Chinese has no space to put before it.
# Ranges name the low characters, since compiling one takes time for each character in it.
_MENTION = re.compile(
    rf"""(?<!(?![\s(\[,"])[\0-\u200f])@(?={_WORD})|(?<!\S)(?=["']?(?:/|file:///))"""
)
_QUOTED_WORD = re.compile(_WORD)
# Where a name may end and the sentence go on: at a sign, or where Chinese follows a suffix.
_CUT = re.compile(
    r"""[,;:!?)\]'"\s\u2010-\u2027\u3000-\u3003\uff01-\uff1f]|(?<=[!-~])(?=[^\0-\u2e7f])"""
)
_PATH_LIKE = re.compile(r"[~.]{0,2}/\S+|([\w/*-]+|\S* .*)\.([a-z][a-z\d]{0,3}|[A-Z][A-Z\d]{0,3})")
_SOURCE = ":source"
_WANTS_SOURCE = re.compile(rf"{_SOURCE}\b|:\d")  # A line number is of the source too.


@dataclass(frozen=True)
class Mention:
    """A path that a prompt names."""

    name: str
    kind: Literal["path", "match", "missing"]  # It exists; a glob matched it; it does not exist.
    source: bool = False  # A web page is wanted as HTML.


def mentions(text: str, cwd: Path, *, globs: bool = True) -> Iterator[Mention]:
    """An `@word` that looks like no path is ordinary text, such as a decorator or a handle."""
    at = 0
    while start := _MENTION.search(text, at):
        word = _QUOTED_WORD.match(text, start.end())
        assert word
        at = start.end() + 1
        if start[0]:
            after_quote = _SOURCE * text.startswith(_SOURCE, word.end())
            yield from _named(_unquoted(word[0]) + after_quote, cwd, globs)
        else:
            yield from _dragged_image(_unquoted(word[0]))


def _unquoted(word: str) -> str:
    if word[0] in "'\"" and word[-1] == word[0]:
        name = word[1:-1].replace("'\\''", "'")
    else:
        name = re.sub(r"\\(.)", r"\1", word)
    return unquote(name.removeprefix("file://")) if name.startswith("file:///") else name


def _readings(word: str) -> list[tuple[str, str]]:
    """Each way to part it into a name and the rest of the sentence, the longest name first."""
    ends = [*(cut.start() for cut in islice(_CUT.finditer(word), _MOST_CUTS)), len(word)]
    names = (name for end in ends[::-1] for name in (word[:end], word[:end].rstrip(".")))
    return [(name, word[len(name) :]) for name in dict.fromkeys(names) if name and "\0" not in name]


def _named(word: str, cwd: Path, globs: bool) -> list[Mention]:
    readings = _readings(word)
    for name, rest in readings:
        source = bool(_WANTS_SOURCE.match(rest))
        path = join(cwd, expanduser(name))  # noqa: PTH111, PTH118 (Path's raise on odd names)
        if isfile(path) or (isdir(path) and "/" in name):  # noqa: PTH112, PTH113
            return [Mention(name, "path", source)]
        if globs and (matches := _matches(name, cwd)):
            return [Mention(match, "match", source) for match in matches]
    paths = [name for name, _ in readings if _PATH_LIKE.fullmatch(name)]
    return [Mention(name, "missing") for name in paths[-1:]]


def _matches(pattern: str, cwd: Path) -> list[str]:
    if "*" not in pattern or not re.search(r"[./]\S|^\*$", pattern):
        return []  # Such as **bold** text.
    found = iglob(expanduser(pattern), root_dir=cwd, recursive=True)  # noqa: PTH111, PTH207
    files = list(islice((name for name in found if isfile(cwd / name)), MOST_MATCHES + 1))  # noqa: PTH113
    if len(files) > MOST_MATCHES:
        raise LimitReached(f"@{pattern} matches more than {MOST_MATCHES} files. Narrow it.")
    return sorted(files)


def _dragged_image(word: str) -> list[Mention]:
    """Any other file needs its `@`: to name a path is not to ask for it to be sent."""
    names = (name for name, _ in _readings(word) if name.lower().endswith(_IMAGE_SUFFIXES))
    return [Mention(name, "path") for name in names if isfile(name)][:1]  # noqa: PTH113
