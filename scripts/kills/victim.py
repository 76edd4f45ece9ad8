"""A conversation whose process is killed again and again, and all that it must still hold."""

import json
import os
import subprocess
import sys
import time
from itertools import count

import psutil

from gptcompact.log import reader
from gptcompact.log.store import Store
from gptcompact.messages import position
from tests.support import mcp_server, product
from tests.support.histories import notes
from tests.support.projects import git
from tests.support.server import Reply

WINDOW = 4_000
OUTPUT_LINES = 2_000  # Too many for the context, so each output gets a file of its own.
RULE = "Never touch the goats."
NOTES = notes(product.prose(1, 60), rules=[f"keep: {RULE}"], pointers=["small.txt"])
# The large one takes long enough to write that a kill can land in the middle.
FILES = {"small.txt": "one\n", "large.txt": "top\n" + "A line of text.\n" * 100_000, "log.txt": ""}
ORPHAN_SECONDS = 30


class Run:
    """One process, and the events that it has shown."""

    def __init__(self, victim):
        self.events = []
        self.process = product.start(
            victim.server,
            *("--name", victim.name, "--json", "--yes", "--script", "-"),
            *("--context-window", WINDOW, "--mcp-config", "servers.json"),
            stdin=subprocess.PIPE,
            cwd=victim.project,
            env=os.environ | {"GPTCOMPACT_HOME": str(victim.store.data)},
        )

    def send(self, line, until=()):
        print(line, file=self.process.stdin, flush=True)
        while until:
            line = self.process.stdout.readline()
            assert line, f"the process ended: {self.process.stderr.read()}"
            self.events.append(json.loads(line))
            if self.events[-1]["type"] in until:
                return

    def kill(self):
        self.process.kill()
        with self.process:
            self.events += [json.loads(line) for line in self.process.stdout if line[-1] == "\n"]
            assert not self.process.stderr.read()


class Victim:
    def __init__(self, server, folder):
        self.server, self.store = server, Store(folder / "home")
        self.project = _make_project(folder.resolve() / "project")
        self.name, self.numbers, self.replies = "c", count(), []
        self.prompts, self.messages, self.compactions = [], {}, 0
        server.respond = self._respond
        self.start()
        self.converse(RULE)

    def _respond(self, request):
        if product.is_summary_request(request):
            return Reply(NOTES, piece=40, gap=0.001)
        assert RULE in request.text
        return self.replies.pop(0) if self.replies else "Done."

    def start(self):
        self.replies.clear()
        self.run = Run(self)

    def ask(self, prompt, *replies, until):
        self.replies += replies
        self.run.send(prompt, until=[until])
        self.prompts.append(prompt)

    def converse(self, prompt, *replies):
        self.ask(prompt, *replies, until="turn_end")
        assert self.run.events[-1]["status"] == "done", self.run.events[-1]

    def files(self):
        return {path.name: path.read_text() for path in self.project.glob("*.txt")}

    def history(self):
        folder = self.store.folder(self.name)
        return list(reader.history(folder, reader.read_newest(folder).state))

    def forget_last_turn(self):
        """It has been undone, and with it any compaction that happened in it."""
        self._note_what_was_shown()
        self.prompts.pop()
        last = position(self.history()[-1].id)
        self.messages = {key: text for key, text in self.messages.items() if position(key) <= last}
        self.compactions = reader.read_newest(self.store.folder(self.name)).state.compactions

    def _note_what_was_shown(self):
        for event in self.run.events:
            assert "The hook " not in event.get("text", "") and not event.get("failed"), event
            self.compactions += event["type"] == "compaction"
            if event["type"] in ("reply", "tool_end"):
                self.messages[event["id"]] = event.get("text", event.get("output"))
        self.run.events.clear()

    def check(self):
        self._note_what_was_shown()
        assert not self.server.violations, self.server.violations
        folder = self.store.folder(self.name)
        log, history = reader.read_newest(folder), {m.id: m for m in self.history()}
        assert [m.content for m in history.values() if m.is_prompt] == self.prompts
        for message_id, text in self.messages.items():
            assert history[message_id].content == text, f"{message_id} changed"
        for message in (message for message in history.values() if message.blob):
            assert reader.whole(folder, message).content.count("\n") == OUTPUT_LINES
        assert log.state.compactions >= self.compactions, "a compaction is missing"
        records = [message.record for message in log.messages if message.record]
        held = [entry.text for record in records for entry in (*record.rules, *record.unread)]
        assert RULE in held + [message.content for message in log.messages], "the rule is lost"
        heard = map(json.loads, (self.project / "heard").read_text().splitlines())
        called = [m["params"]["arguments"]["text"] for m in heard if m["method"] == "tools/call"]
        ran = [*(self.project / "ran").read_text().split(), *called]
        assert len(ran) == len(set(ran)), "a tool ran twice"

    def check_no_orphan(self):
        """Every command and server works in the project, so that is how they are found."""
        deadline = time.monotonic() + ORPHAN_SECONDS
        while left := [
            process.info["cmdline"]
            for process in psutil.process_iter(["cwd", "cmdline"])
            if process.info["cwd"] == str(self.project)
        ]:
            assert time.monotonic() < deadline, f"orphans are left: {left}"
            time.sleep(0.05)


def _make_project(project):
    project.mkdir()
    toy = {"command": sys.executable, "args": ["-S", mcp_server.__file__, "stubborn", "parent"]}
    others = {"servers.json": json.dumps({"mcpServers": {"toy": toy}}), "ran": "", "heard": ""}
    for name, text in (FILES | others | {".gitignore": "ran\nheard\npids\n"}).items():
        (project / name).write_text(text)
    git("init", "-q", cwd=project)
    git("add", ".", cwd=project)
    git("commit", "-qm", "first", cwd=project)
    return project
