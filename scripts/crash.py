#!/usr/bin/env python3
"""Kill the real process at random moments, and check that nothing is lost.

    scripts/crash.py [--kills 1000] [--seed 1] [--phase NAME ...]

Each process resumes what the last one left, finishes one turn, and is sent SIGKILL in one of the
phases of kills/phases.py. It goes on until that many kills have landed inside those phases; a kill
that comes too early or too late is checked all the same, and counted apart.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.kills.phases import PHASES
from scripts.kills.victim import WINDOW, Victim
from tests.support.server import Server

OUTSIDE = "outside the phase"
KILLS_IN_A_ROW = 12  # For one conversation.
# In seconds. Each is tuned to the length of its phase as the kills land or miss.
FIRST_SPANS = dict.fromkeys(PHASES, 0.01) | {"tools": 0.1, "jobs": 0.3, "mcp": 0.3, "files": 0.1}
TUNING = {"early": 1.3, "inside": 1.15, "late": 0.6}


def strike(victim, phase, delay):
    """Whether the kill came early, inside the phase or late."""
    steps = PHASES[phase](victim)
    ending, run = next(steps), victim.run
    seen = len(run.events)
    time.sleep(delay)
    run.kill()
    is_late = ending is None or any(event["type"] == ending for event in run.events[seen:])
    victim.check_no_orphan()
    try:
        steps.send(is_late)
    except StopIteration as end:
        is_early = end.value
    victim.check()
    victim.start()
    victim.converse(f"Resume {next(victim.numbers)}.")
    victim.check()
    return "late" if is_late else "early" if is_early else "inside"


def crash(kills, seed, phases=tuple(PHASES)):
    """Where the kills landed. Raises AssertionError at the first loss."""
    random, landed, spans = Random(seed), Counter(), dict(FIRST_SPANS)

    def remaining():
        return kills - sum(landed[phase] for phase in phases)

    while remaining():
        with Server(WINDOW, record=False) as server, TemporaryDirectory() as folder:
            victim = Victim(server, Path(folder))
            try:
                for _ in range(KILLS_IN_A_ROW):
                    if not remaining():
                        break
                    phase = min(phases, key=lambda p: (landed[p], random.random()))
                    where = strike(victim, phase, random.random() * spans[phase])
                    spans[phase] *= TUNING[where]
                    landed[phase if where == "inside" else OUTSIDE] += 1
            finally:
                with victim.run.process as process:
                    process.kill()
        print(f"{landed.total():,} kills", file=sys.stderr, flush=True)
    return landed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--phase", dest="phases", nargs="+", choices=PHASES, default=list(PHASES))
    arguments = parser.parse_args()
    landed = crash(**vars(arguments))
    for phase in (*arguments.phases, OUTSIDE):
        print(f"{phase}: {landed[phase]:,}")
    print(f"After each of {landed.total():,} kills the resume worked and nothing was missing.")


if __name__ == "__main__":
    main()
