#!/usr/bin/env python3
"""Kill the real process at random moments, and check that nothing is lost.

    scripts/crash.py [--kills 1000] [--seed 1]

Each process resumes what the last one left, finishes one turn, and is sent SIGKILL while it
streams, runs tools, compacts or forks. It goes on until that many kills have landed inside those
phases; a kill that comes too early or too late is checked all the same, and counted apart.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gptcompact.log import reader
from gptcompact.log.store import Store
from tests.support import product
from tests.support.server import Reply, Server, error

PHASES = ("streaming", "tools", "compaction", "fork")
OUTSIDE = "outside the phase"
WINDOW = 4_000
KILLS_IN_A_ROW = 12  # For one conversation.
OUTPUT_LINES = 2_000  # Too many for the context, so each output gets a file of its own.


class Model:
    """Every command that it asks for leaves its own number in a file, to show a second run."""

    def __init__(self):
        self.numbers = count()

    def __call__(self, request):
        if product.is_summary_request(request):
            return "The work goes on."
        return "Done."

    def talk(self, _):
        return Reply(product.prose(next(self.numbers), 300), piece=100, gap=0.001)

    def work(self, _):
        commands = (f"echo {next(self.numbers)} >> ran; seq {OUTPUT_LINES}" for _ in range(3))
        return Reply(calls=[("shell", {"command": command}) for command in commands])


class PatientServer(Server):
    def answer(self, path, headers, raw):
        """A request that a kill cut off on its way is not a malformed one."""
        if len(raw) < int(headers.get("content-length", 0)):
            return None, error(400)
        return super().answer(path, headers, raw)


class Run:
    """One process, and the events that it has shown."""

    def __init__(self, server, folder, name):
        self.events = []
        self.process = product.start(
            server,
            *("--name", name, "--json", "--yes", "--script", "-", "--context-window", WINDOW),
            stdin=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"GPTCOMPACT_HOME": str(folder)},
        )

    def send(self, line, until=()):
        print(line, file=self.process.stdin, flush=True)
        while until:
            line = self.process.stdout.readline()
            assert line, f"the process ended: {self.process.stderr.read()}"
            self.events.append(json.loads(line))
            if self.events[-1]["type"] in until:
                return

    def finish_turn(self, prompt):
        self.send(prompt, until=["turn_end"])
        assert self.events[-1]["status"] == "done", self.events[-1]

    def kill(self):
        self.process.kill()
        with self.process:
            self.events += [json.loads(line) for line in self.process.stdout if line[-1] == "\n"]
            assert not self.process.stderr.read()


class Victim:
    """A conversation, and all that it must still hold."""

    def __init__(self, server, folder):
        self.server, self.folder, self.store = server, folder, Store(folder)
        self.model = Model()
        self.name, self.serial = "c", 0
        self.prompts, self.messages, self.compactions = [], {}, 0

    def resume(self):
        self.serial += 1
        self.server.respond = self.model
        self.run = Run(self.server, self.folder, self.name)
        self.converse(f"resume {self.serial}")
        self.check()

    def converse(self, prompt):
        self.run.finish_turn(prompt)
        self.prompts.append(prompt)

    def ask(self, prompt, reply, until):
        def once(request):
            if product.is_summary_request(request):
                return self.model(request)
            self.server.respond = self.model
            return reply(request)

        self.server.respond = once
        self.run.send(prompt, until)
        self.prompts.append(prompt)

    def begin(self, phase):
        """Returns once the phase has begun, with the event that ends it."""
        if phase == "streaming":
            self.ask(f"talk {self.serial}", self.model.talk, ["text_delta"])
            return "reply"
        if phase == "tools":
            self.ask(f"work {self.serial}", self.model.work, ["tool_start"])
            return "step_start"
        self.converse(product.prose(self.serial, 600))
        if phase == "compaction":
            self.run.send("/compact", until=["progress", "compaction", "notice"])
            return "compaction" if self.run.events[-1]["type"] == "progress" else None
        self.folders = set(self.store.root.iterdir())
        self.run.send(f"/fork f{self.serial}")
        return "notice"

    def strike(self, phase, delay):
        """Whether the kill came before, inside or after the phase: -1, 0 or 1."""
        ending = self.begin(phase)
        seen = len(self.run.events)
        time.sleep(delay)
        self.run.kill()
        late = ending is None or any(event["type"] == ending for event in self.run.events[seen:])
        self.check()
        if phase != "fork":
            return int(late)
        if late or self.store.exists(f"f{self.serial}"):  # A copy that exists must be whole.
            self.name = f"f{self.serial}"
            self.check()
        return int(late) if set(self.store.root.iterdir()) != self.folders else -1

    def note_what_was_shown(self):
        for event in self.run.events:
            assert "The hook " not in event.get("text", ""), event
            self.compactions += event["type"] == "compaction"
            if event["type"] in ("reply", "tool_end"):
                self.messages[event["id"]] = event.get("text", event.get("output"))
        self.run.events.clear()

    def check(self):
        self.note_what_was_shown()
        assert not self.server.violations, self.server.violations
        folder = self.store.folder(self.name)
        state = reader.read_newest(folder).state
        history = {message.id: message for message in reader.history(folder, state)}
        assert [m.content for m in history.values() if m.is_prompt] == self.prompts
        for message_id, text in self.messages.items():
            assert history[message_id].content == text, f"{message_id} changed"
        for message in (message for message in history.values() if message.blob):
            assert reader.whole(folder, message).content.count("\n") == OUTPUT_LINES
        assert state.compactions >= self.compactions, "a compaction is missing"
        ran = (self.folder / "ran").read_text().split() if (self.folder / "ran").exists() else []
        assert len(ran) == len(set(ran)), "a tool ran twice"


def crash(kills, seed):
    """Where the kills landed. Raises AssertionError at the first loss."""
    random, landed = Random(seed), Counter()
    # In seconds. Each is tuned to the length of its phase as the kills land or miss.
    spans = dict.fromkeys(PHASES, 0.01) | {"tools": 0.1}

    def remaining():
        return kills - sum(landed[phase] for phase in PHASES)

    while remaining():
        with PatientServer(WINDOW, record=False) as server, TemporaryDirectory() as folder:
            victim = Victim(server, Path(folder))
            try:
                victim.resume()
                for _ in range(min(KILLS_IN_A_ROW, remaining())):
                    phase = min(PHASES, key=lambda p: (landed[p], random.random()))
                    miss = victim.strike(phase, random.random() * spans[phase])
                    spans[phase] *= {-1: 1.2, 0: 1.1, 1: 0.6}[miss]
                    landed[OUTSIDE if miss else phase] += 1
                    victim.resume()
            finally:
                with victim.run.process as process:
                    process.kill()
        print(f"{landed.total():,} kills", file=sys.stderr, flush=True)
    return landed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    landed = crash(**vars(parser.parse_args()))
    for phase in (*PHASES, OUTSIDE):
        print(f"{phase}: {landed[phase]:,}")
    print(f"After each of {landed.total():,} kills the resume worked and nothing was missing.")


if __name__ == "__main__":
    main()
