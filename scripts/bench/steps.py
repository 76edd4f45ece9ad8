"""The time from a reply to the next request, which holds one tool's run."""

import json
import re
import time
from dataclasses import replace
from functools import partial
from statistics import median

from tests.support.server import DEFAULT_TEXT, Reply, Request, Server, call

from . import files
from .interfaces import INTERFACES, Scene
from .programs import PRODUCT, Cost
from .rows import Growth

HEADINGS = ("Step", "Repository", *INTERFACES, "Peak memory")
_FILES = 5_000
_STEPS = 30


class Stepper(Server):
    """It parses no history: that takes longer at each step, and slows the client beside it."""

    def __init__(self, replies):
        super().__init__(strict=False, record=False)
        self.times, self.last = [], b""
        self._replied, self._replies = [], iter(replies)

    def answer(self, path, headers, raw):
        arrived = time.perf_counter()
        if b'"shell"' not in raw or b"Summarise the conversation" in raw[-5_000:]:
            return super().answer(path, headers, raw)
        self.times += (arrived - then for then in self._replied)
        # A count this low keeps a compaction from making the last steps light again.
        reply = replace(next(self._replies, Reply(DEFAULT_TEXT)), usage=len(raw) // 8)
        streamed = re.search(rb'"stream": ?true', raw) is not None
        body = {"messages": [], "stream": streamed, "stream_options": {"include_usage": True}}
        self.last, self._replied = raw, [time.perf_counter()]
        return Request(path, headers, json.dumps(body)), reply


def echo(n):
    return call("shell", command=f"echo step {n}")


def _read(n):
    return call("read", path=files.file_name(n))


def _write(n):
    return call("write", path=f"new/{n}.txt", content=f"step {n}\n")


def _edit(n):
    return call("edit", path=files.file_name(n), old="value = ", new="result = ")


def _change(n):
    return call("shell", command=f"echo step {n} | tee -a {files.file_name(n)}")


def _mcp(n):
    return call("mcp_call", tool="toy0/echo", arguments={"text": f"step {n}"})


def _once(bench, step, scene, way, number):
    """The first step's cost, and the median of the others."""
    with Stepper(map(step, range(_STEPS))) as server:
        program = bench.program(PRODUCT, server)
        files.configure_extensions(program)
        with files.borrowed_repository(bench, number) as program.work:
            memory = way(program, scene).megabytes
    results = [m["content"] for m in json.loads(server.last)["messages"] if m["role"] == "tool"]
    assert [scene.sends in result for result in results] == [True] * _STEPS, results
    return Cost(server.times[0], memory), Cost(median(server.times[1:]), memory)


def _rows(work, step, gives, flag, bench):
    scene = Scene(options={flag: True}, sends=gives)
    costs = [
        [_once(bench, step, scene, way, number) for number in (_FILES, 10 * _FILES)]
        for way in INTERFACES.values()
    ]
    for index, label in enumerate((f"{work}: the first", f"{work}: later ones")):
        yield Growth(label, f"{_FILES:,} files", [[c[index] for c in pair] for pair in costs])


MEASURES = {
    "read-step": partial(_rows, "`read`", _read, "value = ", "yes"),
    "write-step": partial(_rows, "`write`", _write, "Created", "yes"),
    "edit-step": partial(_rows, "`edit`", _edit, "Changed", "yes"),
    "shell-step": partial(_rows, "`shell`", _change, "step", "yes"),
    "sandbox-step": partial(_rows, "`shell` in the sandbox", _change, "step", "sandbox"),
    "mcp-step": partial(_rows, "`mcp_call`", _mcp, "step", "yes"),
}
