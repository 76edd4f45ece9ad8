"""Every other command, on an input and on one ten times as large. Each yields rows."""

import json
import shutil
from dataclasses import dataclass
from functools import partial

from gptcompact.transcripts import to_openai
from tests.support.server import DEFAULT_TEXT, Server

from . import material
from .material import NAME, long_history
from .programs import PRODUCT, Cost
from .targets import megabytes, seconds

HEADINGS = ("Work", "Tokens", "Time", "Ten times the input", "Growth", "Peak memory")
_RUNS = 3
_IN_PYTHON = "import json, sys, gptcompact; print(gptcompact.compact(json.load(sys.stdin), 8000))"


@dataclass(frozen=True)
class Row:
    work: str
    tokens: int
    small: Cost
    large: Cost

    def cells(self):
        return (
            self.work,
            f"{self.tokens:,}",
            seconds(self.small.seconds),
            seconds(self.large.seconds),
            f"{self.large.seconds / self.small.seconds:.1f}×",
            megabytes(self.large.megabytes),
        )


def _compare(bench, work, tokens, job, stored=lambda _: None):
    """Every run has a fresh home, since most of these change it."""

    def once(size):
        program = bench.program(PRODUCT, server, stored(size))
        cost = job(program, size)
        shutil.rmtree(program.home)
        return cost

    with Server(record=False) as server:
        rounds = [(once(tokens), once(10 * tokens)) for _ in range(min(bench.runs, _RUNS))]
    return Row(work, tokens, *map(Cost.median, zip(*rounds, strict=True)))


def inputs(bench):
    texts = {n: json.dumps(to_openai(material.messages(n))) for n in (100_000, 1_000_000)}
    jobs = {
        "`import`": lambda p, n: p.run("import", "-", stdin=texts[n]),
        "`compact --budget 8k`": lambda p, n: p.run("compact", "-", "--budget=8k", stdin=texts[n]),
        "`gptcompact.compact()`": lambda p, n: p.run(
            "-c", _IN_PYTHON, stdin=texts[n], path=p.path.with_name("python")
        ),
    }
    for work, job in jobs.items():
        yield _compare(bench, work, 100_000, job)

    def piped(program, tokens):
        return program.ask("What failed?", stdin=material.text(0, tokens), shows=DEFAULT_TEXT)

    yield _compare(bench, "Piped input, read in parts", 150_000, piped)


def histories(bench):
    compare = partial(_compare, bench, tokens=1_000_000, stored=partial(long_history, bench))
    for line in (f"export {NAME}", f"export {NAME} --format json", f"rm {NAME}"):
        work = f"`{line.replace(f' {NAME}', '')}`"
        yield compare(work, job=lambda program, _, line=line: program.run(*line.split()))
    yield compare("`search`, with no index yet", job=lambda p, _: p.run("search", "exceptions"))
    for line in ("/status", "/tree", "/undo", "/fork", "/compact", "/compact --undo"):
        yield compare(f"`{line}`", job=partial(_slash, line))


def _slash(line, program, _):
    return program.ask("--name", NAME, "--script", "-", stdin=line)


MEASURES = (inputs, histories)
