"""The measures that have a target. Each yields rows."""

import json
import subprocess
import time
from functools import partial
from statistics import median

from tests.support.server import DEFAULT_TEXT, Reply, Server, call

from . import files, material
from .material import NAME, QUESTION, long_history
from .programs import GPTME, LLM, PRODUCT, Cost
from .rows import Target, megabytes
from .steps import Stepper, echo
from .terminal import Repl

HEADINGS = Target.HEADINGS
_QUERIES = {
    "a question": QUESTION,
    "a path": "cat notes/part_4321.txt",
    "a phrase": '"the class body"',
}


def _answer(request):
    """gptme asks again until `complete` is called, so it is called at once."""
    if "ipython" in request.tools:
        return Reply(DEFAULT_TEXT, calls=[("complete", {})])
    return DEFAULT_TEXT


def _piped(bench, name, server):
    program = bench.program(name, server)
    if name == PRODUCT:
        files.configure_extensions(program, servers=3, skills=20)
    return partial(program.ask, shows=DEFAULT_TEXT)


def pipe(bench):
    with Server(strict=False, record=False, respond=_answer) as server:
        ours, llm, gptme = bench.interleave(
            *(_piped(bench, name, server) for name in (PRODUCT, LLM, GPTME))
        )
    beside = {LLM: llm.seconds, GPTME: gptme.seconds}
    yield Target("Piped prompt, launch to exit", ours.seconds, beside, 0.4)
    beside = {LLM: llm.megabytes, GPTME: gptme.megabytes}
    yield Target("Piped prompt, peak memory", ours.megabytes, beside, 1, megabytes)


def repl(bench):
    def launch():
        terminal = Repl(product, [product.path, *product.asking])
        waited = terminal.wait_until_it_takes_keys()
        terminal.leave()
        return Cost(waited, 0)

    with Server(record=False) as server:
        product = bench.program(PRODUCT, server)
        ours, llm = bench.interleave(launch, _piped(bench, LLM, server))
    yield Target(
        "Launch until the REPL takes keys", ours.seconds, {"llm's prompt": llm.seconds}, 0.3
    )


def _step_times(bench, name, steps, *arguments):
    """From each reply to the next request. It includes the tool, an `echo`."""
    last = Reply(calls=[("complete", {"summary": "Done."} if name == PRODUCT else {})])
    with Stepper([*map(echo, range(steps)), last]) as server:
        bench.program(name, server).ask(*arguments)
    assert len(server.times) >= steps
    return server.times


def steps(bench):
    runs = [_step_times(bench, PRODUCT, 2_010, "--yes") for _ in range(3)]
    ours, gptme = list(map(median, zip(*runs, strict=True))), _step_times(bench, GPTME, 30)
    early, late = median(ours[10:30]), median(ours[1_990:2_010])
    yield Target("Tool step, median of 2,000", median(ours), {}, 0.008)
    yield Target("Tool step 20", early, {GPTME: median(gptme[10:30])}, 0.02)
    yield Target("Tool step 2,000", late, {"step 20": early}, 1.25)


def resume(bench):
    with Server(record=False) as server, Server(None, record=False) as endless:
        llm = bench.program(LLM, endless)
        for part in range(4):
            llm.ask(*["--continue"] * bool(part), stdin=material.text(part, 250_000))
        stored = [bench.program(PRODUCT, server, long_history(bench, n)) for n in (10**6, 10**7)]
        for program in stored:
            program.run("search", "index it")
        new, theirs, *resumed = bench.interleave(
            partial(bench.program(PRODUCT, server).ask, stdin=QUESTION),
            partial(llm.ask, "--continue", stdin=QUESTION),
            *(partial(program.ask, "--name", NAME, stdin=QUESTION) for program in stored),
        )
    beside = {"new": new.seconds}
    yield Target("Resume, 1M tokens", resumed[0].seconds, beside | {LLM: theirs.seconds}, 1.2)
    yield Target("Resume, 10M tokens", resumed[1].seconds, beside, 1.2)


def recall(bench):
    def search(query):
        start = time.perf_counter()
        print(f"/recall {query}", file=process.stdin, flush=True)
        events = map(json.loads, process.stdout)  # Indexing reports its progress first.
        assert next(event for event in events if "data" in event)["data"]["hits"]
        return Cost(time.perf_counter() - start, 0)

    with Server(record=False) as server:
        product = bench.program(PRODUCT, server, long_history(bench, 10**7))
        command = [product.path, *product.asking, "--name", NAME, "--json", "--script", "-"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes, **product.options) as process:
            llm, *ours = bench.interleave(
                _piped(bench, LLM, server), *(partial(search, query) for query in _QUERIES.values())
            )
            process.communicate()
    for kind, cost in zip(_QUERIES, ours, strict=True):
        work = f"`/recall` of {kind}, 10M tokens"
        yield Target(work, cost.seconds, {"llm's prompt": llm.seconds}, 0.1)


def output(bench):
    with Server() as server:
        server.queue(call("shell", command=f"seq -f 'line %g of a log' 999 >x; {_FLOOD}"))
        product = bench.program(PRODUCT, server)
        cost = product.ask("--yes", shows=DEFAULT_TEXT)
        assert "of a log" in server.requests[-1].messages[-1]["content"]
    yield Target("A tool prints 1 GB, peak memory", cost.megabytes, {}, 250, megabytes)
    yield Target("A tool prints 1 GB, stored", product.stored_megabytes(), {}, 17, megabytes)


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
    yield Target("A 50,000-token reply in the REPL, peak memory", memory, {}, 250, megabytes)
    yield Target("A 50,000-token reply in the REPL, all drawn", took, {}, 50)


MEASURES = {
    measure.__name__: measure for measure in (pipe, repl, steps, resume, recall, output, drawing)
}
