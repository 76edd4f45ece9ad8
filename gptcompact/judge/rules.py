"""Which rules cover a command line, and the narrowest ones that "always" can offer for it."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath

from gptcompact.judge.place import Place
from gptcompact.judge.reading import check_reading, follow_cd
from gptcompact.judge.syntax import Doubt, PlainCommand, Word, plain_commands

PREFIX, EXACT = "shell:", "exactly:"
_MOST_EXACT_CHARS = 120  # A longer command is hardly run twice.
_DOUBTS = (Doubt, OSError, RuntimeError)  # The last is a loop of links.


def _table(text: str) -> list[list[str]]:
    return [entry.split() for entry in text.split(",")]


# With any arguments, these do the one job that their name says. `rm`, `git` or `curl` do not.
_ONE_JOB = _table(
    "pytest, unittest, tox, nox, mypy, pyright, ruff, black, isort, flake8, pylint, jest, vitest, "
    "mocha, eslint, prettier, tsc, rspec, rubocop, phpunit, ctest, shellcheck, mkdir, "
    "git add, git commit, git fetch, git mv, npm test, pnpm test, yarn test, bun test, deno test, "
    "cargo build, cargo check, cargo clippy, cargo fmt, cargo test, go build, go fmt, go test, "
    "go vet, dotnet build, dotnet test, swift build, swift test, mix test"
)
# These run the command that follows them.
_RUNNERS = _table("python -m, uv run, poetry run, pipenv run, npx, pnpm exec, bundle exec")
# The next word names the script or the target that these run.
_SCRIPTED = _table(
    "python, node, ruby, bash, sh, source, make, just, mvn, gradle, "
    "npm run, pnpm run, yarn run, bun run"
)


@dataclass(frozen=True)
class Judgement:
    """Whether a command line only reads, and else the rules that would allow it."""

    reads_only: bool = False
    rules: tuple[str, ...] = ()  # Together they cover it. None: it must be asked for each time.


def judge(line: str, place: Place, granted: Collection[str]) -> Judgement:
    """Of the rules that would do, it names those that are granted."""
    exact = EXACT + line.strip()
    fits = len(line) <= _MOST_EXACT_CHARS and line.strip().isprintable()
    whole = Judgement(rules=(exact,) if fits or exact in granted else ())
    try:
        place, commands = follow_cd(place, plain_commands(line))
        others = [command for command in commands if not _only_reads(place, command)]
        if any(_names_guarded_file(place, command) for command in others):
            return Judgement()
    except _DOUBTS:
        return whole
    if not others:
        return Judgement(reads_only=True)
    rules = [_granted_rule(command, granted) or _new_rule(command) for command in others]
    return Judgement(rules=tuple(dict.fromkeys(rules))) if all(rules) else whole


def changes_nothing(line: str, place: Place) -> bool:
    """A quick look at a command that will run in any case. It grants nothing."""
    with suppress(*_DOUBTS):
        place, commands = follow_cd(place, plain_commands(line))
        for command in commands:
            check_reading(place, command, probing=False)
        return True
    return False


def prefix_of(rule: str) -> tuple[Word, ...]:
    """The words that a `shell:` rule names. Raises Doubt if they are not one plain command."""
    first, *others = plain_commands(rule.removeprefix(PREFIX))
    if others or first.operator != "\n" or any(word.pattern for word in first.words):
        raise Doubt
    return first.words


def _only_reads(place: Place, command: PlainCommand) -> bool:
    with suppress(*_DOUBTS):
        check_reading(place, command)
        return True
    return False


def _names_guarded_file(place: Place, command: PlainCommand) -> bool:
    """No rule covers a file of secrets, or one in `.git`."""
    names = (word.rpartition("=")[2] for word in place.expand(command.words))
    for name in names:
        with suppress(OSError):  # A commit message can be too long for a name.
            if place.is_secret(name) or ".git" in PurePath(name.lower()).parts:
                return True
    return False


def _granted_rule(command: PlainCommand, granted: Collection[str]) -> str:
    for rule in granted:
        with suppress(Doubt):
            if rule.startswith(PREFIX) and _starts(command.words, prefix_of(rule)):
                return rule
    return ""


def _new_rule(command: PlainCommand) -> str:
    words = [word.text for word in takewhile(lambda word: not word.pattern, command.words)]
    assignments = len(list(takewhile(lambda word: "=" in word, words)))
    length = _naming_length(words[assignments:])
    return PREFIX + shlex.join(words[: assignments + length]) if length else ""


def _naming_length(words: list[str]) -> int:
    """How many of the words name the job that the command does; 0 if no few words do."""
    if not words:
        return 0
    program = PurePath(words[0])
    named = [program.name.rstrip("0123456789."), *words[1:]]  # As in `python3.12`.
    if length := _opening(named, _ONE_JOB):
        return length
    if length := _opening(named, _RUNNERS):
        inner = _naming_length(words[length:])
        return inner and length + inner
    if length := _opening(named, _SCRIPTED):
        return length + 1 if words[length:] and words[length][:1] not in "-+" else 0
    is_project_script = "/" in words[0] and {"/", "..", "bin", ".bin"}.isdisjoint(program.parts)
    return int(is_project_script)


def _opening(words: list[str], table: list[list[str]]) -> int:
    return next((len(entry) for entry in table if _starts(words, entry)), 0)


def _starts(words: Sequence[object], prefix: Sequence[object]) -> bool:
    return words[: len(prefix)] == prefix
