"""Read a command line as plain commands, if it has nothing else.

tree-sitter finds the commands and their words. It forgives more than bash does, so each word, and
all that stands between two words, must also have a form that bash can read in only one way.
"""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MOST_CHARS = 20_000
_GROUPS = ("program", "list", "pipeline", "redirected_statement")
_PIECE = re.compile(
    r"""(?P<bare>[\w@%+=:,./^-]|(?<=[^=:])~)
    | (?P<star>\*)
    | \\(?P<escaped>[ -~])
    | '(?P<single>[^']*+)'
    | "(?P<double>(?:[^"\\$`]|\\.|\$(?=["|)/ ]))*+)"
    """,
    re.VERBOSE,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\$`])')
_ECHO_OF_STATUS = re.compile(r"""(?:[\w=:-]|\$\?)++|"(?:[\w =:-]|\$\?)*+\"""")
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|(?:[12&]?>|<) ?/dev/null")
_CONTROL_CODE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_SPACES = r"(?:[ \t]++(?:\\\n)?)"
_COMMENT = r"(?<=[ \t\n])#[^\n]*+"
_FILLING = rf"(?:{_SPACES}|\n|{_COMMENT})*+"
_BEFORE = re.compile(_FILLING)
_BETWEEN_WORDS = re.compile(f"{_SPACES}++")
_AFTER = re.compile(rf"{_SPACES}*+(?:{_COMMENT})?(&&|\|\||[|;&\n]){_FILLING}")


@dataclass(frozen=True)
class Word:
    """One word of a command."""

    text: str  # Without its quotes.
    pattern: str = ""  # For `glob`, if the word has a `*` that bash expands.


@dataclass(frozen=True)
class PlainCommand:
    """Assignments, a program and its arguments, with nothing left to substitute."""

    words: tuple[Word, ...]
    operator: str  # What follows it: `&&`, `||`, `|`, `;`, `&` or a newline.


class Doubt(Exception):
    """Something is not plainly harmless."""


def plain_commands(line: str) -> list[PlainCommand]:
    """Raises Doubt for variables, substitutions, loops, files to redirect to, and the like."""
    if len(line) > MOST_CHARS or _CONTROL_CODE.search(line):
        raise Doubt
    source = f"\n{line}\n".encode()
    root = _parser().parse(source).root_node
    groups = list(_commands(root))
    if root.has_error or not groups:
        raise Doubt
    _fitting(_BEFORE, source[: groups[0][0].start_byte])
    ends = [*(group[0].start_byte for group in groups[1:]), len(source)]
    return [_command(source, group, end) for group, end in zip(groups, ends, strict=True)]


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _commands(root: "Node") -> Iterator[list["Node"]]:
    """The words and redirections of each command, in order."""
    waiting = [root]
    parts: list[Node] = []
    while waiting:
        node = waiting.pop()
        if node.type in _GROUPS:
            waiting += reversed(node.named_children)
        elif node.type == "command":
            yield from [parts] if parts else []
            parts = list(node.children)
        elif node.type == "file_redirect":
            parts.append(node)
        elif node.type != "comment":
            raise Doubt
    yield from [parts] if parts else []


def _command(source: bytes, parts: list["Node"], end: int) -> PlainCommand:
    words: list[Word] = []
    for index, part in enumerate(parts):
        written = source[part.start_byte : part.end_byte]
        if index:
            _fitting(_BETWEEN_WORDS, source[parts[index - 1].end_byte : part.start_byte])
        if part.type == "file_redirect":
            _fitting(_HARMLESS_REDIRECT, written)
        elif words[:1] == [Word("echo")] and b"$?" in written:
            words.append(Word(_fitting(_ECHO_OF_STATUS, written)[0].strip('"')))
        else:
            words.append(_word(written.decode()))
    if not words:
        raise Doubt
    return PlainCommand(tuple(words), _fitting(_AFTER, source[parts[-1].end_byte : end])[1])


def _word(written: str) -> Word:
    text, pattern, position, expands = "", "", 0, False
    while position < len(written):
        if not (piece := _PIECE.match(written, position)):
            raise Doubt
        kind, position = piece.lastgroup or "", piece.end()
        value = _ESCAPE_IN_QUOTES.sub(r"\1", piece[kind]) if kind == "double" else piece[kind]
        text += value
        pattern += value if kind == "star" else glob.escape(value)
        expands |= kind == "star"
    return Word(text, pattern if expands else "")


def _fitting(form: re.Pattern[str], written: bytes) -> re.Match[str]:
    if not (found := form.fullmatch(written.decode())):
        raise Doubt
    return found
