#!/usr/bin/env python3
"""Measure what long runs on Claude would cost, on the test server with Anthropic's cache rules.

    scripts/measure_cache.py

In each step the model writes about 500 tokens, half of them thinking, and reads a file of 1,000.
"""

import os
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gptcompact import Chat, RunResult
from tests.support.product import is_summary_request, prose
from tests.support.server import Reply, Server

MODEL = "anthropic/claude-sonnet-5-6"


@dataclass
class Measured:
    result: RunResult
    summaries: list  # For each summary request, the share of it that was cached.
    after_compaction: list  # For each first request after one, its cached tokens.
    violations: list


def run(folder, steps, window, api="messages"):
    numbers, summaries, after, sizes = count(1), [], [], [0]

    def respond(request):
        if api == "chat":
            request.cached = 0  # Anthropic's compatible endpoint has no cache.
        if is_summary_request(request):
            summaries.append(request.cached / request.tokens)
            return Reply(prose(len(summaries), 200), reasoning="What matters?", piece=4000)
        if request.tokens < sizes[-1]:
            after.append(request.cached)
        sizes.append(request.tokens)
        if (number := next(numbers)) == steps:
            return "Done."
        Path(folder, f"{number}.txt").write_text(prose(number, 570))
        calls = [("read", {"path": f"{number}.txt"})]
        text, thought = prose(number + 1, 140), prose(number + 2, 140)
        if api == "chat":  # It returns no thinking either.
            text, thought = f"{thought} {text}", ""
        return Reply(text, calls, thought, piece=4000)

    with Server(window, respond=respond, record=False) as server:
        settings = {"base_url": server.url, "api": api, "context_window": window, "cwd": folder}
        with Chat(MODEL, **settings) as chat:
            result = chat.ask("Read the files, one by one.", material=prose(0, 4_300))
    return Measured(result, summaries, after, server.violations)


def main():
    for steps, window, api in (
        (100, 1_000_000, "chat"),
        (100, 1_000_000, "messages"),
        (2_000, 64_000, "messages"),
    ):
        with TemporaryDirectory() as folder:
            os.environ["GPTCOMPACT_HOME"] = str(Path(folder, "home"))
            measured = run(folder, steps, window, api)
        result, lowest = measured.result, min(measured.summaries, default=None)
        print(
            f"{steps:,} steps, {api}, window {window:,}: ${result.cost:.2f};"
            f" {result.usage['input'] // result.steps:,} tokens in the mean request,"
            f" {result.cached_share:.1%} cached; {result.compactions} compactions;"
            + ("" if lowest is None else f" each summary request at least {lowest:.1%} cached;")
            + f" {len(measured.violations)} requests refused",
            flush=True,
        )


if __name__ == "__main__":
    main()
