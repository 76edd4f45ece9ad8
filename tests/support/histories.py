"""Small histories, and the records that are built of them."""

import json
from dataclasses import replace

from gptcompact.messages import Message, ToolCall
from gptcompact.record import rebuild
from gptcompact.record.notes.parse import parse_notes
from gptcompact.record.plan import Plan
from gptcompact.tokens import estimate, size

OLD, NEW = "    timeout_seconds = legacy_timeout()", "    timeout_seconds = settings.timeout"
PATCH = f"*** Begin Patch\n*** Update File: src/net.py\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
SOURCE = ["def connect(settings):", OLD, "    return open_socket(timeout_seconds)"]
TASK = "Port the billing module to the new ledger API. Do not push."


def user(text, kind="said"):
    return Message("user", text, kind=kind)


def answer(text):
    return Message("assistant", text)


def call(tool, result, says="", failed=False, **arguments):
    asked = Message("assistant", says, (ToolCall("c", tool, json.dumps(arguments)),))
    return [asked, Message("tool", result, call_id="c", failed=failed)]


def read(path, lines):
    return call("read", "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1)), path=path)


def busywork(steps, start=0):
    return [
        message
        for n in range(start, start + steps)
        for message in call(
            "shell", "\n".join(f"row {n}.{k} holds" for k in range(30)), command=f"scan {n}"
        )
    ]


def numbered(messages):
    """Messages after a record get the ids of its log."""
    log = next((m.id.partition(".")[0] for m in messages if m.kind == "record"), "1")
    return [replace(m, id=m.id or f"{log}.{n}") for n, m in enumerate(messages, 1)]


def compact(messages, budget=2000, reply=None, **options):
    """`reply` is what the model wrote as its notes."""
    log = 1 + max(int(m.id.partition(".")[0] or 1) for m in messages)
    plan = Plan(budget, id=f"{log}.0", notes=reply and parse_notes(reply), **options)
    result = rebuild(numbered(messages), plan, estimate).messages
    assert size(result, estimate) <= plan.most
    return result


def record(messages, budget=2000, **options):
    return record_in(compact(messages, budget, **options))


def record_in(context):
    return next(message for message in context if message.kind == "record")


def excerpts(message, kind):
    return [excerpt for excerpt in message.record.excerpts if excerpt.kind == kind]


def prompts(message):
    return [said for said in message.record.dialogue if said.role == "user"]


def notes(chapter="Work went on.", standing="Half done.", rules=(), pointers=(), merged=""):
    parts = {"Chapter": chapter, "Standing": standing, "Rules": "\n".join(rules)}
    parts |= {"Pointers": "\n".join(pointers)} | ({"Merged": merged} if merged else {})
    return "\n\n".join(f"## {name}\n{text}" for name, text in parts.items())
