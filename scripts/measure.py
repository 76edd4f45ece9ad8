#!/usr/bin/env python3
"""Measure how much of what an agent needs next survives a compaction.

    scripts/measure.py TRANSCRIPT_OR_FOLDER... [--budget 8000] [-m MODEL] [--speed] [-- COMMAND...]

Transcripts may be in any format that `gptcompact import` reads, gzipped or not. Each is cut after
about 30k, 55k and 80k tokens, and the part before the cut is compacted. What the agent really did
in its next 30 steps says what it needed:

  names  identifiers and file names that it wrote into tool calls
  lines  whole lines (code, commands, paths) that it wrote into tool calls
  asks   every earlier user message of up to 300 tokens

A name or line is needed only if it stood before the cut, and nothing showed it again before its
use. A score is the share kept, averaged over the cuts. An output that is over budget, or that a
provider would reject, keeps nothing.

With a model, the record is measured with its notes too.

A COMMAND is measured in place of gptcompact. It gets OpenAI messages on stdin and prints the
compacted array; `{budget}` in it stands for the budget.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, cycle, repeat
from pathlib import Path
from statistics import mean

from measures import endpoint
from measures.transcripts import exact_count, keep_tail, load_all, plain

import gptcompact
from gptcompact.errors import BudgetTooSmall, Failure
from gptcompact.messages import Message, steps
from gptcompact.record import rebuild
from gptcompact.record.plan import Plan
from gptcompact.tokens import Count, size
from gptcompact.transcripts import from_openai, to_openai
from gptcompact.transcripts.arguments import leaves, loads

Compactor = Callable[[list[Message], int], list[Message]]
Facts = Callable[[str], frozenset[str]]

CUTS = (30_000, 55_000, 80_000)
HORIZON = 30
FEWEST_NEEDED = 5
LONGEST_ASK = 300
SLACK = 1.03  # Counters differ a little in what they charge for the framing of a message.
SPEED_SIZES = (100_000, 1_000_000)

WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]*(?:\.[a-z]{1,4}\b(?![(.]))?")
CODE_SHAPE = re.compile(r"[a-z][A-Z]|[A-Za-z0-9][_.][A-Za-z]|[A-Za-z]\d|\d[A-Za-z]")
GUTTER = re.compile(r"^\s*(?:\d+(?:→|\t|:|-)\s*)?[+-]?\s*")


@dataclass(frozen=True)
class Case:
    past: list[Message]
    needed: dict[str, set[str]]


def typed(message: Message) -> str:
    return "\n".join(leaves([loads(call.arguments) for call in message.calls]))


def whole(message: Message) -> str:
    return f"{message.content}\n{typed(message)}"


def squeeze(text: str) -> str:
    return " ".join(text.split())


@cache
def names(text: str) -> frozenset[str]:
    return frozenset(w for w in WORD.findall(text) if 7 <= len(w) <= 60 and CODE_SHAPE.search(w))


@cache
def lines(text: str) -> frozenset[str]:
    bare = (squeeze(GUTTER.sub("", line)) for line in text.split("\n"))
    return frozenset(line for line in bare if 24 <= len(line) <= 300)


def reused(past: list[Message], future: list[Message], facts: Facts) -> set[str]:
    known = {fact for message in past for fact in facts(whole(message))}
    needed: set[str] = set()
    for message in chain.from_iterable(steps(future)[:HORIZON]):
        if message.role == "assistant":
            needed |= facts(typed(message)) & known
        else:
            known -= facts(message.content)
    return needed if len(needed) >= FEWEST_NEEDED else set()


def cases_of(messages: list[Message], count: Count) -> Iterator[Case]:
    passed = used = 0
    for at, message in enumerate(messages):
        reached = sum(used >= cut for cut in CUTS)
        used += size([message], count)
        if message.role != "assistant" or reached == passed:
            continue
        passed, past, future = reached, messages[:at], messages[at:]
        needed = {"names": reused(past, future, names), "lines": reused(past, future, lines)}
        if any(needed.values()):
            asks = (m.content for m in past if m.role == "user" and count(m.content) <= LONGEST_ASK)
            yield Case(past, {**needed, "asks": set(map(squeeze, asks))})


def is_valid(messages: list[Message]) -> bool:
    turns = steps(message for message in messages if message.role != "system")
    paired = (
        sorted(call.id for call in first.calls) == sorted(result.call_id for result in results)
        for first, *results in turns
    )
    return bool(turns) and turns[0][0].role == "user" and all(paired)


def score(case: Case, output: list[Message], budget: int, count: Count) -> dict[str, float]:
    usable = is_valid(output) and size(output, count) <= budget * SLACK
    text = "\n".join(map(whole, output)) if usable else ""
    kept = {"names": names(text), "lines": (flat := squeeze(text)), "asks": flat}
    shares = {k: mean(f in kept[k] for f in facts) for k, facts in case.needed.items() if facts}
    return {**shares, "usable": usable}


def mask(messages: list[Message], budget: int, *, spared: int, count: Count) -> list[Message]:
    """Observation masking: blank the oldest tool results until it fits, then drop old steps."""
    masked, excess = list(messages), size(messages, count) - budget
    for at in [n for n, message in enumerate(messages) if message.role == "tool"][:-spared]:
        if excess > 0:
            masked[at] = replace(messages[at], content="[omitted]")
            excess -= size([messages[at]], count) - size([masked[at]], count)
    return keep_tail(masked, budget, chars=budget, count=count)


def baselines(count: Count) -> dict[str, Compactor]:
    tails = {f"tail, {n} chars": partial(keep_tail, chars=n, count=count) for n in (2_000, 8_000)}
    return tails | {f"masking, last {n}": partial(mask, spared=n, count=count) for n in (1, 3, 10)}


def ours(messages: list[Message], budget: int, *, ask: endpoint.Ask | None = None) -> list[Message]:
    try:
        return plain(gptcompact.compact(to_openai(messages), budget, ask=ask))
    except BudgetTooSmall:
        return []


def external(messages: list[Message], budget: int, *, command: Sequence[str]) -> list[Message]:
    argv = [word.replace("{budget}", str(budget)) for word in command]
    given = json.dumps(to_openai(messages)).encode()
    return plain(json.loads(subprocess.check_output(argv, input=given, timeout=120)))


def report_retention(
    transcripts: list[list[Message]],
    budgets: list[int],
    subjects: dict[str, Compactor],
    count: Count,
    parallel: int,
) -> None:
    cases = [case for messages in transcripts for case in cases_of(messages, count)]
    if not cases:
        raise Failure(f"No transcript goes on with tool calls after {CUTS[0]:,} tokens.")
    for budget in budgets:
        print(f"{len(cases)} cuts, budget {budget}")
        for label, compact in (baselines(count) | subjects).items():
            with ThreadPoolExecutor(parallel) as pool:
                outputs = list(pool.map(compact, [case.past for case in cases], repeat(budget)))
            rows = [score(*pair, budget, count) for pair in zip(cases, outputs, strict=True)]
            kinds = {k: [row[k] for row in rows if k in row] for k in (*cases[0].needed, "usable")}
            print(f"{label:20}", *(f"{k} {mean(v):.3f}" for k, v in kinds.items() if v), sep="  ")


def report_speed(transcripts: list[list[Message]], budgets: list[int], count: Count) -> None:
    """The transcripts joined, and repeated if they are too short."""
    source = steps(from_openai(to_openai([m for each in transcripts for m in each])))
    for tokens in SPEED_SIZES:
        messages, used, more = [], 0, cycle(source)
        while used < tokens:
            messages += (step := next(more))
            used += size(step, count)
        counting = seconds(partial(size, messages, count))
        for budget in budgets:
            taken = seconds(partial(rebuild, messages, Plan(budget), count))
            times = f"{taken:.3f} s, tiktoken {counting:.3f} s, ratio {taken / counting:.1f}"
            print(f"{used:>9,} tokens to {budget:,}: {times}")


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    own = sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--budget", type=int, action="append", help="8000; may be repeated")
    parser.add_argument("--speed", action="store_true", help="time compaction against tiktoken")
    endpoint.add_options(parser, required=False)
    options = parser.parse_args(own)
    count, transcripts = exact_count(), load_all(options.transcripts)
    if options.speed:
        report_speed(transcripts, options.budget or [8_000], count)
    else:
        command = sys.argv[len(own) + 2 :]
        subjects: dict[str, Compactor] = {"gptcompact, rules": ours}
        if options.model:
            subjects["gptcompact, notes"] = partial(ours, ask=endpoint.asker(options))
        if command:
            subjects = {"command": partial(external, command=command)}
        report_retention(
            transcripts, options.budget or [8_000], subjects, cache(count), options.parallel
        )


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, subprocess.SubprocessError) as error:
        sys.exit(f"measure: {error}")
