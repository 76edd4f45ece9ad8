"""Seeded text and stored conversations to measure on. A token here is four characters."""

from functools import cache
from pydoc_data.topics import topics
from random import Random

from gptcompact.log.conversation import Conversation
from gptcompact.log.records import State
from gptcompact.log.store import Store
from gptcompact.messages import Message, ToolCall
from tests.support import histories
from tests.support.product import is_summary_request
from tests.support.server import Reply, Server

from .programs import PRODUCT

NAME = "long"
QUESTION = "How are exceptions handled in a class?"
STANDING = "The parser is half ported."
TURN_TOKENS = 1_000
TURNS_IN_A_LOG = 60  # What a 128k window takes between two compactions.


@cache
def _lines():
    """Python's own reference: English and code, and on every machine."""
    return [line for topic in topics.values() for line in topic.splitlines() if len(line) > 30]


def text(seed, tokens):
    random, lines, left = Random(seed), [], tokens * 4
    while left > 0:
        name = f" (see item_{random.randrange(10**6)})" if random.random() < 0.2 else ""
        lines.append(random.choice(_lines()).strip() + name)
        left -= len(lines[-1]) + 1
    return "\n".join(lines)


def markdown(tokens):
    section = "## Part {0}\n\n{1}\n\n- **one** point\n- `another`\n\n```python\n{2}```\n\n"
    parts = []
    while tokens > 0:
        n = len(parts)
        code = "".join(f"def step_{n}_{i}(value):\n    return value + {i}\n" for i in range(8))
        parts.append(section.format(n, text(n, 150), code))
        tokens -= len(parts[-1]) / 4
    return "".join(parts)


def turn(n):
    call = ToolCall(f"call_{n}", "shell", f'{{"command": "cat notes/part_{n}.txt"}}')
    return [
        Message("user", text(f"ask {n}", 40)),
        Message("assistant", calls=(call,)),
        Message("tool", text(f"output {n}", 700), call_id=call.id),
        Message("assistant", text(f"answer {n}", 220)),
    ]


def messages(tokens, first=0):
    return [m for n in range(first, first + tokens // TURN_TOKENS) for m in turn(n)]


def _started(program):
    return Conversation.start([Message("system", "Be brief.")], State(cwd=str(program.work)))


def store(program, name, messages):
    opening = [Message("system", "Be brief."), *messages]
    conversation = Conversation.start(opening, State(cwd=str(program.work)))
    Store(program.home).save(conversation.folder, name).close()


def notes_or(answer):
    """A server's way to respond: with notes if they are asked for."""
    notes = histories.notes(text(0, 400), STANDING)
    return lambda request: notes if is_summary_request(request) else answer


@cache
def many_conversations(bench, number):
    """A program whose home holds them."""
    with Server() as server:
        program = bench.program(PRODUCT, server)
    for n in range(number):
        store(program, f"chat-{n}", turn(n))
    return program


@cache
def many_logs(bench, number):
    """A program whose home holds the conversation NAME, compacted after every turn."""
    with Server() as server:
        program = bench.program(PRODUCT, server)
    conversation = _started(program)
    for n in range(number):
        if n:
            _compact(conversation, record_tokens=500, kept=0)
        for message in turn(n):
            conversation.append(message)
    Store(program.home).save(conversation.folder, NAME).close()
    return program


@cache
def long_history(bench, tokens):
    """A program whose home holds the conversation NAME, with about 60k tokens in its context.

    The old logs are written directly. The product makes the last compaction and the turns after it.
    """
    with Server(record=False, respond=lambda _: Reply(text(0, 900), piece=500)) as server:
        program = bench.program(PRODUCT, server)
        conversation = _started(program)
        for n in range(tokens // TURN_TOKENS):
            if n and (tokens // TURN_TOKENS - n) % TURNS_IN_A_LOG == 0:
                _compact(conversation, record_tokens=15_000, kept=40)
            for message in turn(n):
                conversation.append(message)
        Store(program.home).save(conversation.folder, NAME).close()
        program.ask("--name", NAME, "--script", "-", stdin="/compact rules\nGo on.")
        turns = (60_000 - server.requests[-1].tokens) // 930
        prompts = (text(n, 20).replace("\n", " ") for n in range(turns))
        program.ask("--name", NAME, "--script", "-", stdin="\n".join(f"So: {p}" for p in prompts))
    return program


def _compact(conversation, record_tokens, kept):
    number = conversation.log.number + 1
    record = Message("user", text(number, record_tokens), kind="record")
    old = conversation.messages
    context = [old[0], record, *old[len(old) - kept :]]
    conversation.fork("threshold", context, conversation.state.compacted(number))
