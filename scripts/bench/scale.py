"""The targets for very large histories and very many conversations."""

import json

from gptcompact.transcripts import to_openai
from tests.support.server import DEFAULT_TEXT, Server

from . import material
from .material import NAME
from .programs import PRODUCT, Cost
from .rows import Target, megabytes

HEADINGS = Target.HEADINGS
_TOKENS_IN_A_MEGABYTE = 236_000
_COUNT = """
import json, tiktoken
encode = tiktoken.get_encoding("o200k_base").encode_ordinary
print(sum(len(encode(message["content"] or "")) for message in json.load(open("history.json"))))
"""


def imports(bench):
    for size in (20, 110):
        with Server(record=False, respond=material.notes_or(DEFAULT_TEXT)) as server:
            program = bench.program(PRODUCT, server)
            history = to_openai(material.messages(size * _TOKENS_IN_A_MEGABYTE))
            (program.work / "history.json").write_text(json.dumps(history))
            counting = program.python(_COUNT)
            costs = (
                program.run("import", "history.json", "--name", NAME, shows=NAME),
                program.ask("--name", NAME, stdin=material.QUESTION, shows=DEFAULT_TEXT),
            )
        program.remove()
        work, beside = f"Import and the first turn, {size} MB", {"tiktoken": counting.seconds}
        yield Target(work, sum(cost.seconds for cost in costs), beside, 5)
        yield Target(f"{work}, peak memory", max(c.megabytes for c in costs), {}, 600, megabytes)


def logs(bench):
    def once(number):
        program = bench.program(PRODUCT, server, material.many_logs(bench, number))
        stored = Cost(0, program.stored_megabytes())
        exported = program.run("export", NAME, shows=f"part_{number - 1}.txt")
        return exported, program.run("search", material.QUESTION, shows=NAME), stored

    with Server() as server:
        rounds = [(*once(500), *once(5_000)) for _ in range(bench.few_runs)]
    costs = Cost.medians(rounds)
    for index, work in enumerate(("`export`", "The first `search`")):
        yield Target(
            f"{work}, 5,000 logs", costs[index + 3].seconds, {"500": costs[index].seconds}, 11
        )
    yield Target(
        "Disk use, 5,000 logs", costs[5].megabytes, {"500": costs[2].megabytes}, 11, megabytes
    )


def removal(bench):
    names = (f"chat-{n}" for n in range(10_000))

    def remove(number):
        return program.run("rm", *(next(names) for _ in range(number)))

    with Server() as server:
        program = bench.program(PRODUCT, server, material.many_conversations(bench, 10_000))
        program.run("search", material.QUESTION, shows="chat-")
        rounds = [(remove(1), remove(100)) for _ in range(bench.few_runs)]
    one, hundred = Cost.medians(rounds)
    yield Target(
        "`rm` of 100 among 10,000 conversations", hundred.seconds, {"one": one.seconds}, 1.25
    )


MEASURES = {"imports": imports, "logs": logs, "removal": removal}
