"""The subcommands, and what else works on a whole history."""

import json
from functools import cache, partial

from gptcompact.transcripts import to_openai
from tests.support.server import DEFAULT_TEXT, Server

from . import material
from .material import NAME, QUESTION
from .programs import PRODUCT
from .rows import Growth

HEADINGS = ("Work", "Input", "Time", "Peak memory")
_IN_PYTHON = "import json, sys, gptcompact; print(gptcompact.compact(json.load(sys.stdin), 8000))"


def _rows(jobs, size, unit, stored, bench):
    """Every run has a fresh home, since most of these change it."""

    def once(job, size):
        program = bench.program(PRODUCT, server, stored and stored(bench, size))
        cost = job(program, size)
        program.remove()
        return cost

    with Server(record=False) as server:
        for work, job in jobs.items():
            yield Growth(work, f"{size:,} {unit}", [bench.tenfold(partial(once, job), size)])


@cache
def _transcript(tokens):
    return json.dumps(to_openai(material.messages(tokens)))


def _subcommand(*arguments, shows=""):
    return lambda program, _: program.run(*arguments, shows=shows)


def _slash(line):
    return lambda program, _: program.ask("--name", NAME, "--script", "-", stdin=line)


def _second_search(program, _):
    program.run("search", "index it")
    return program.run("search", QUESTION, shows="chat-")


_ON_INPUT = {
    "`import`": lambda p, n: p.run("import", "-", stdin=_transcript(n)),
    "`compact --budget 8k`": lambda p, n: p.run(
        "compact", "-", "--budget=8k", stdin=_transcript(n)
    ),
    "`gptcompact.compact()`": lambda p, n: p.python(_IN_PYTHON, stdin=_transcript(n)),
    "Piped input, read in parts": lambda p, n: p.ask(
        "What failed?", stdin=material.text(0, n), shows=DEFAULT_TEXT
    ),
}
_ON_HISTORY = {
    "`export`": _subcommand("export", NAME),
    "`search`, with no index yet": _subcommand("search", QUESTION, shows=NAME),
    **{f"`{line}`": _slash(line) for line in ("/status", "/undo", "/fork", "/compact")},
}
_ON_MANY = {
    "`search`, indexed": _second_search,
    "`list`": _subcommand("list", shows="chat-99"),
    "`status`": _subcommand("status", "chat-99", shows="chat-99"),
}
MEASURES = {
    "inputs": partial(_rows, _ON_INPUT, 150_000, "tokens", None),
    "histories": partial(_rows, _ON_HISTORY, 1_000_000, "tokens", material.long_history),
    "listing": partial(_rows, _ON_MANY, 100, "conversations", material.many_conversations),
}
