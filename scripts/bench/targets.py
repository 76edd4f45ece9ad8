"""The measures that have a target. Each yields rows."""

import json
import re
import subprocess
import time
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from tests.support.server import DEFAULT_TEXT, Reply, Request, Server, call

from . import material
from .material import NAME, long_history
from .programs import GPTME, LLM, PRODUCT, Cost
from .terminal import Repl

HEADINGS = ("Work", "gptcompact", "Beside it", "Ratio", "Target", "Result")


def seconds(value):
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.1f} ms"


def megabytes(value):
    return f"{value:,.0f} MB"


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    beside: dict[str, float]  # The ratio is to the first. With none, `most` is absolute.
    most: float
    unit: object = seconds

    def cells(self):
        value = self.ours / next(iter(self.beside.values()), 1)
        return (
            self.work,
            self.unit(self.ours),
            ", ".join(f"{name} {self.unit(other)}" for name, other in self.beside.items()),
            f"{value:.3f}" if self.beside else "",
            f"≤ {self.most:g}" if self.beside else f"≤ {self.unit(self.most)}",
            "met" if value <= self.most else "**missed**",
        )


def _answer(request):
    """gptme asks again until `complete` is called, so it is called at once."""
    if "ipython" in request.tools:
        return Reply(DEFAULT_TEXT, calls=[("complete", {})])
    return DEFAULT_TEXT


def _piped(bench, name, server):
    return partial(bench.program(name, server).ask, shows=DEFAULT_TEXT)


def pipe(bench):
    with Server(strict=False, record=False, respond=_answer) as server:
        ours, llm, gptme = bench.interleave(
            *(_piped(bench, name, server) for name in (PRODUCT, LLM, GPTME))
        )
    beside = {LLM: llm.seconds, GPTME: gptme.seconds}
    yield Row("Piped prompt, launch to exit", ours.seconds, beside, 0.7)
    beside = {LLM: llm.megabytes, GPTME: gptme.megabytes}
    yield Row("Piped prompt, peak memory", ours.megabytes, beside, 1, megabytes)


def commands(bench):
    with Server() as server:
        product = bench.program(PRODUCT, server)
        material.store_many(product, 1_000)
        llm, helping, *others = bench.interleave(
            partial(bench.program(LLM, server).run, "--help"),
            partial(product.run, "--help"),
            partial(product.run, "list", shows="chat-999"),
            partial(product.run, "search", "how are exceptions handled", shows="chat-"),
            partial(product.run, "status", shows="chat-"),
        )
    beside = {"`llm --help`": llm.seconds}
    yield Row("`--help`", helping.seconds, beside, 0.15)
    for name, cost in zip(("list", "search", "status"), others, strict=True):
        yield Row(f"`{name}`, 1,000 conversations", cost.seconds, beside, 0.3)


def repl(bench):
    def launch():
        terminal = Repl(product, [product.path, *product.asking])
        waited = terminal.wait_until_it_takes_keys()
        terminal.leave()
        return Cost(waited, 0)

    with Server(record=False) as server:
        product = bench.program(PRODUCT, server)
        ours, llm = bench.interleave(launch, _piped(bench, LLM, server))
    yield Row("Launch until the REPL takes keys", ours.seconds, {"llm's prompt": llm.seconds}, 0.3)


class _Stepper(Server):
    """It parses no history: that takes longer at each step, and slows the client beside it."""

    def __init__(self, steps, last):
        super().__init__(strict=False, record=False)
        self.times, self._replied, self._steps, self._last = [], [], steps, last

    def answer(self, path, headers, raw):
        arrived = time.perf_counter()
        if b'"shell"' not in raw or b"Summarise the conversation" in raw[-5_000:]:
            return super().answer(path, headers, raw)
        self.times += (arrived - then for then in self._replied)
        step = call("shell", command=f"echo step {len(self.times)}")
        # A count this low keeps a compaction from making the last steps light again.
        reply = replace(step if len(self.times) < self._steps else self._last, usage=len(raw) // 8)
        streamed = re.search(rb'"stream": ?true', raw) is not None
        body = {"messages": [], "stream": streamed, "stream_options": {"include_usage": True}}
        self._replied = [time.perf_counter()]
        return Request(path, headers, json.dumps(body)), reply


def _step_times(bench, name, steps, *arguments):
    """From each reply to the next request. It includes the tool, an `echo`."""
    last = Reply(calls=[("complete", {"summary": "Done."} if name == PRODUCT else {})])
    with _Stepper(steps, last) as server:
        bench.program(name, server).ask(*arguments)
    assert len(server.times) >= steps
    return server.times


def steps(bench):
    runs = [_step_times(bench, PRODUCT, 2_010, "--yes") for _ in range(3)]
    ours, gptme = list(map(median, zip(*runs, strict=True))), _step_times(bench, GPTME, 30)
    early, late = median(ours[10:30]), median(ours[1_990:2_010])
    yield Row("Tool step, median of 2,000", median(ours), {}, 0.008)
    yield Row("Tool step 20", early, {GPTME: median(gptme[10:30])}, 0.02)
    yield Row("Tool step 2,000", late, {"step 20": early}, 1.25)


def resume(bench):
    prompt = "How are exceptions handled in a class?"
    with Server(record=False) as server, Server(None, record=False) as endless:
        llm = bench.program(LLM, endless)
        for part in range(4):
            llm.ask(*["--continue"] * bool(part), stdin=material.text(part, 250_000))
        stored = [bench.program(PRODUCT, server, long_history(bench, n)) for n in (10**6, 10**7)]
        for program in stored:
            program.run("search", "index it")
        new, theirs, *resumed = bench.interleave(
            partial(bench.program(PRODUCT, server).ask, stdin=prompt),
            partial(llm.ask, "--continue", stdin=prompt),
            *(partial(program.ask, "--name", NAME, stdin=prompt) for program in stored),
        )
    beside = {"new": new.seconds}
    yield Row("Resume, 1M tokens", resumed[0].seconds, beside | {LLM: theirs.seconds}, 1.2)
    yield Row("Resume, 10M tokens", resumed[1].seconds, beside, 1.2)


def recall(bench):
    queries = ("how are exceptions handled", "cat notes/part_4321.txt", '"the class body"')

    def search(query):
        start = time.perf_counter()
        print(f"/recall {query}", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["data"]["hits"]
        return Cost(time.perf_counter() - start, 0)

    with Server(record=False) as server:
        product = bench.program(PRODUCT, server, long_history(bench, 10**7))
        command = [product.path, *product.asking, "--name", NAME, "--json", "--script", "-"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes, **product.options) as process:
            llm, *ours = bench.interleave(
                _piped(bench, LLM, server), *(partial(search, query) for query in queries)
            )
            process.communicate()
    slowest = max(cost.seconds for cost in ours)
    yield Row("`/recall` over 10M tokens", slowest, {"llm's prompt": llm.seconds}, 0.1)


def output(bench):
    with Server() as server:
        server.queue(call("shell", command=f"seq -f 'line %g of a log' 999 >x; {_FLOOD}"))
        product = bench.program(PRODUCT, server)
        cost = product.ask("--yes", shows=DEFAULT_TEXT)
        assert "of a log" in server.requests[-1].messages[-1]["content"]
    stored = sum(path.stat().st_size for path in product.home.glob("conversations/*/*"))
    yield Row("A tool prints 1 GB, peak memory", cost.megabytes, {}, 250, megabytes)
    yield Row("A tool prints 1 GB, stored", stored / 2**20, {}, 17, megabytes)


_FLOOD = f'yes "$(cat x)" | head -c {2**30}'


def drawing(bench):
    with Server() as server:
        server.queue(Reply(material.markdown(50_000) + "FINIS\n", piece=4))
        product = bench.program(PRODUCT, server)
        terminal = Repl(product, product.timed(product.path, *product.asking))
        asked = terminal.wait_until_it_takes_keys()
        terminal.enter(b"Write a lot.")
        took = terminal.wait_for(b"FINIS") - asked
        terminal.leave()
    memory = product.last_cost().megabytes
    yield Row("A 50,000-token reply in the REPL, peak memory", memory, {}, 250, megabytes)
    yield Row("A 50,000-token reply in the REPL, all drawn", took, {}, 50)


MEASURES = (pipe, commands, repl, steps, resume, recall, output, drawing)
