#!/usr/bin/env python3
"""Time the installed product beside llm and gptme against a loopback server. Prints Markdown.

docs/benchmarks.md describes the method.
"""

import argparse
import os
import platform
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gptcompact.tokens import Tokenizer, estimate
from scripts.bench import commands, features, scale, steps, targets
from scripts.bench.programs import GPTME, LLM, PRODUCT, Bench, install, version

TABLES = (targets, scale, features, steps, commands)
NAMES = [name for table in TABLES for name in table.MEASURES]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--only", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=", ".join(NAMES))
    add("--folder", type=Path, default=Path(".bench"), help="for the environments (.bench)")
    add("--runs", type=int, default=7, help="for each median (7)")
    add("--no-install", action="store_true", help="use the environments as they are")
    add("--cpu", action="store_true", help="time whole processes in CPU time, on a busy machine")
    return parser.parse_args()


def describe(bench):
    versions = ", ".join(f"{name} {version(bench.folder, name)}" for name in (PRODUCT, LLM, GPTME))
    counter = Tokenizer(bench.vocabulary, may_fetch=True).counter(wait=True)
    return (
        f"{versions}; Python {platform.python_version()} on {platform.system()} "
        f"{platform.machine()} with {os.cpu_count()} cores; {'CPU' if bench.cpu else 'wall'} time; "
        f"{'without' if counter is estimate else 'with'} tiktoken's vocabulary."
    )


def print_table(bench, headings, measures):
    print()
    print_row(headings)
    print_row(["---"] * len(headings))
    for name, measure in measures.items():
        start = time.monotonic()
        for row in measure(bench):
            print_row(row.cells())
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    given = arguments()
    folder = given.folder.resolve()
    if not given.no_install:
        install(folder)
    vocabulary = Path(os.environ.get("TIKTOKEN_CACHE_DIR") or folder / "tiktoken").resolve()
    with TemporaryDirectory() as scratch:
        bench = Bench(folder, Path(scratch).resolve(), vocabulary, given.runs, given.cpu)
        print(describe(bench))
        for table in TABLES:
            if measures := {name: m for name, m in table.MEASURES.items() if name in given.only}:
                print_table(bench, table.HEADINGS, measures)


if __name__ == "__main__":
    main()
