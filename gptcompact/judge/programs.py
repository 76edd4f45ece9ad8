"""The programs that only read, and the flags with which that is so."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gptcompact.judge.syntax import Doubt


@dataclass(frozen=True)
class Program:
    """The flags with which a program only reads."""

    switches: str = ""  # Its short flags that take no value.
    valued: str = ""  # Its short flags that take one.
    long: str = ""  # Its long flags. `name=` takes a value, also as the next word.
    shows_content: bool = True  # Not only the names and sizes of files.


@dataclass
class Arguments:
    """A command's words, sorted into flags and paths."""

    flags: set[str] = field(default_factory=set)  # Without their dashes and values.
    operands: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)  # Of flags, where they are words of their own.


_DIGITS = "0123456789"
_SEARCH = (
    "after-context= before-context= context= color count files-with-matches files-without-match "
    "fixed-strings ignore-case invert-match line-number max-count= no-filename only-matching quiet "
    "with-filename word-regexp "
)
_DIFF = (
    "cached staged stat numstat shortstat name-only name-status summary patch no-patch check color "
    "no-color word-diff unified diff-filter no-ext-diff ignore-all-space quiet exit-code "
)
_LOG = Program(
    f"psuwi{_DIGITS}",
    "nSGU",
    f"{_DIFF} oneline graph all decorate no-decorate format pretty date abbrev-commit reverse "
    "follow merges no-merges first-parent max-count= since= until= author= grep=",
)
_HEAD = Program(f"qv{_DIGITS}", "nc", "lines= bytes=")

PROGRAMS = {
    "basename": Program(shows_content=False),
    "cat": Program("AbeEnstTv"),
    "cut": Program("s", "bcdf"),
    "date": Program("IRu", "", "iso-8601 utc"),
    "diff": Program("abBiquwy", "U", "brief unified"),
    "dirname": Program(shows_content=False),
    "du": Program("achkms", "d", "max-depth=", shows_content=False),
    "false": Program(),
    "file": Program("bi"),
    "grep": Program(
        f"acEFGhHiIlLnoPqrsvwx{_DIGITS}",
        "ABCem",
        f"{_SEARCH} extended-regexp recursive include= exclude= exclude-dir=",
    ),
    "head": _HEAD,
    "id": Program("gGnu"),
    "ls": Program("1aAdFhilprRsSt", "", "color", shows_content=False),
    "nl": Program("", "bvw"),
    "pwd": Program("P"),
    "realpath": Program(shows_content=False),
    "rg": Program(
        "cFHiIlnNoqsSvwx",
        "ABCegmtT",
        f"{_SEARCH} files glob= type= hidden heading no-heading smart-case",
    ),
    "sed": Program("nE"),
    "sort": Program("bfhnruV", "kt"),
    "stat": Program(shows_content=False),
    "tail": _HEAD,
    "test": Program(shows_content=False),
    "tr": Program("cds"),
    "true": Program(),
    "uname": Program("amnprsv"),
    "uniq": Program("cdiu"),
    "wc": Program("clmw", shows_content=False),
    "which": Program("a", shows_content=False),
    "whoami": Program(),
    "git blame": Program("sw", "L"),
    "git branch": Program("arv", "", "all list remotes show-current", shows_content=False),
    "git diff": Program("pwb", "U", _DIFF),
    "git grep": Program("cEFhHiIlLnoqvw", "ABCe", _SEARCH),
    "git log": _LOG,
    "git ls-files": Program("cdmo", "", "others modified exclude-standard", shows_content=False),
    "git rev-parse": Program("", "", "abbrev-ref short show-toplevel", shows_content=False),
    "git show": _LOG,
    "git status": Program("bs", "", "branch short porcelain ignored", shows_content=False),
    "find": Program(shows_content=False),
}
SEARCHES = ("grep", "rg", "git grep")
_WITHOUT_OPERANDS = ("uniq", "git branch")  # An operand would name something to write.
_FILE_TESTS = ("-d", "-e", "-f", "-L", "-r", "-s", "-w", "-x")
_SED_ADDRESS = r"(?:\d+|\$|/[^/\\\[\n]*/)"
_SED_PRINTING = re.compile(rf"(?:{_SED_ADDRESS}(?:,(?:{_SED_ADDRESS}|\+\d+))?p(?:; ?|\Z))+")
_FIND_SWITCHES = frozenset("! ( ) -a -and -empty -not -o -or -print -print0 -prune".split())  # noqa: SIM905
_FIND_TESTS = frozenset(
    "-iname -ipath -maxdepth -mindepth -mmin -mtime -name -path -size -type".split()  # noqa: SIM905
)


def read_arguments(name: str, words: list[str]) -> Arguments:
    """The operands that it returns are all paths, or git's revisions."""
    if name not in PROGRAMS:
        raise Doubt
    if name == "find":
        return _find_arguments(words)
    if name == "test":
        return _test_arguments(words)
    arguments = _sorted_out(PROGRAMS[name], words)
    operands, flags = arguments.operands, arguments.flags
    if name in _WITHOUT_OPERANDS and operands:
        raise Doubt
    if name == "sed" and not (operands and _SED_PRINTING.fullmatch(operands.pop(0))):
        raise Doubt
    if name in SEARCHES and flags.isdisjoint(("e", "files")):
        del operands[:1]  # The pattern.
    if name == "date" and not all(operand.startswith("+") for operand in operands):
        raise Doubt  # Anything but a format sets the clock.
    if name in ("date", "tr"):
        operands.clear()
    return arguments


def _sorted_out(program: Program, words: list[str]) -> Arguments:
    """Not `getopt`, which takes a flag that is not listed for the start of one that is."""
    arguments, rest = Arguments(), iter(words)
    for word in rest:
        if word == "--":
            arguments.operands += rest
        elif word == "-" or not word.startswith("-"):
            arguments.operands.append(word)
        else:
            names, wants_value = (_long if word.startswith("--") else _short)(program, word)
            arguments.flags.update(names)
            if wants_value:
                value = _value(rest)
                # BSD's programs take all that follows an operand for files.
                if arguments.operands or names[-1] != "e":
                    arguments.values.append(value)
    return arguments


def _long(program: Program, word: str) -> tuple[list[str], bool]:
    name, equals, _ = word[2:].partition("=")
    known = program.long.split()
    if name not in known and f"{name}=" not in known:
        raise Doubt
    return [name], name not in known and not equals


def _short(program: Program, word: str) -> tuple[list[str], bool]:
    letters = word[1:]
    rest = letters.lstrip(program.switches)
    if rest and rest[0] not in program.valued:
        raise Doubt
    return list(letters[: len(letters) - len(rest) + 1]), len(rest) == 1


def _value(rest: Iterator[str]) -> str:
    """Where a value is optional, the program would obey a flag that stands in its place."""
    value = next(rest, None)
    if value is None or (value.startswith("-") and not value[1:].isdecimal()):
        raise Doubt
    return value


def _test_arguments(words: list[str]) -> Arguments:
    """Only one test of one file, as bash's `test` can be made to evaluate a word."""
    if len(words) != 2 or words[0] not in _FILE_TESTS:
        raise Doubt
    return Arguments(operands=words[1:])


def _find_arguments(words: list[str]) -> Arguments:
    arguments, rest = Arguments(), iter(words)
    for word in rest:
        if word in _FIND_TESTS:
            _value(rest)
        elif word not in _FIND_SWITCHES:
            if word.startswith("-"):
                raise Doubt
            arguments.operands.append(word)
    return arguments
