"""Each parser of ours as a function of a text, with the fragments that its grammar turns on.

A function asserts what must hold for any text.
"""

import json
import signal
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gptcompact.commands.mentions import mentions
from gptcompact.documents import read_document
from gptcompact.errors import Failure
from gptcompact.record import format as form
from gptcompact.record import rebuild
from gptcompact.record.notes import quotes
from gptcompact.record.notes.parse import notes_in, parse_given
from gptcompact.record.plan import Plan
from gptcompact.record.read_back import read_back
from gptcompact.skills.front_matter import split_front_matter
from gptcompact.tokens import estimate
from gptcompact.transcripts import read_transcripts, to_markdown
from tests.support import histories
from tests.support.transcripts import jsonl

PLAIN = (" ", "\n", "\t", "a", "a ", "1", "語", ".", ":", "-", '"', "'", "`", "\\", "(", "[", "*")
SOURCE = [f"def step_{n}(value): return value + {n}" for n in range(30)]


@dataclass(frozen=True)
class Parser:
    run: Callable[[str], object]
    own: tuple[str, ...]

    @property
    def fragments(self):
        return (*self.own, *PLAIN)


@contextmanager
def cpu_limit(seconds):
    """Processor time, so a loaded machine does not matter. It also stops a running pattern."""

    def give_up(*_):
        raise TimeoutError(f"It took more than {seconds} seconds of the processor.")

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _notes(text):
    assert parse_given(text).given
    with suppress(Failure):
        notes = notes_in(text, "Summarise it.")
        assert notes.summary or notes.claims


def _quotes(text):
    for quotation, within in [(text, "a 1 a. a"), ("a a ... 1", text), (text, text)]:
        if span := quotes.span_of(quotation, within):
            assert 0 <= span[0] < span[1] <= len(within)


def _pointers(text):
    history = [histories.user("Go."), *histories.read("src/a.py", SOURCE), *histories.busywork(2)]
    record = histories.record(history, 400, reply=histories.notes(pointers=[text]))
    assert "def step_30" not in record.content


def _claims(text):
    history = [histories.user("Never push. Use tabs."), histories.answer("A plan.")]
    history += [histories.user("Push after all."), *histories.busywork(2)]
    record = histories.record(history, 400, reply=histories.notes(rules=[text]))
    for rule in record.record.rules:
        assert all(
            part in "Never push. Use tabs. Push after all. A plan."
            for part in rule.text.split(form.REVOKED)
        )


def _read_back(text):
    for foreign in (False, True):
        if found := read_back(f"{form.TITLE}\n{text}\n{form.END}", foreign=foreign):
            assert read_back(form.render(found[0]))


def _front_matter(text):
    fields, _ = split_front_matter(f"---\n{text}\n---\nBody")
    assert not any("\n" in value for value in fields.values())


def _mentions(text):
    for mention in mentions(text, Path.cwd(), globs=False):
        assert mention.kind == "missing" or Path(mention.name).expanduser().exists()


def _document(text):
    with suppress(Failure):
        read_document(text.encode(errors="replace"), "a.txt")


def _imported(rows):
    """An import is then written out and compacted, which read its text again."""
    with suppress(Failure):
        messages = read_transcripts(jsonl(rows))[0].messages
        assert to_markdown(messages, "").encode()
        rebuild(histories.numbered(messages), Plan(600), estimate)


def _file(text):
    with suppress(Failure):
        assert read_transcripts(text.encode(errors="replace"))[0].messages


def _claude_code(text):
    roles = ("user", "assistant")
    _imported(
        {
            "type": role,
            "uuid": role,
            "parentUuid": parent,
            "message": {"role": role, "content": text},
        }
        for role, parent in zip(roles, (None, "user"), strict=True)
    )


def _gptme(text):
    roles = ("user", "assistant", "system")
    _imported({"role": role, "content": text, "timestamp": "2025-01-01T10:00"} for role in roles)


def _tool_step(arguments, result):
    function = {"name": "run", "arguments": json.dumps(arguments)}
    _imported(
        [
            {"role": "user", "content": "Go."},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
            {"role": "tool", "tool_call_id": "c", "content": result},
            {"role": "assistant", "content": "Done."},
        ]
    )


def _words(text):
    return tuple(word.replace("⏎", "\n") for word in text.split("¦"))


PARSERS = {
    "notes": Parser(
        _notes,
        _words(
            "## Rules⏎¦## Rules⏎revoked: ¦Chapter¦Chapter (¦#¦_¦keep: ¦=>¦<tool_call>¦<think>¦```⏎"
            '¦```json¦{"name":¦<|¦none'
        ),
    ),
    "quotes": Parser(_quotes, _words(" ... ¦…¦[…]¦“¦”¦a a¦1 ")),
    "pointers": Parser(
        _pointers,
        _words("src/a.py¦a.py ¦a.py 1¦1-999, ¦1,¦L¦#L¦ lines ¦a.py: ¦def step_1¦ ... ¦./"),
    ),
    "claims": Parser(
        _claims,
        _words("keep: ¦revoked: ¦approved: ¦finished: ¦ => ¦Never push¦Push after all¦ ... "),
    ),
    "read_back": Parser(
        _read_back,
        _words(
            "- User¦- User: a⏎¦- Rule (¦- Called x¦- Read: a⏎¦- Chapter (×¦- Left out: ¦ [1.2]"
            "¦: ¦> ⏎¦1\t¦⏎  ¦…⏎¦Also in it: ¦(exit 1)"
        ),
    ),
    "front matter": Parser(
        _front_matter, _words("name: ¦name: '¦name: \"¦name: |¦---¦⏎ ¦''¦ #¦\\ud800¦\\⏎¦>")
    ),
    "mentions": Parser(_mentions, _words("@¦ @¦ @\"¦ @'¦ /¦/¦a.png¦file:///¦'\\''¦~¦%00¦:source")),
    "document": Parser(_document, _words("<!--¦-->¦<?xml¦<html>¦\ufeff¦\0")),
    "transcript file": Parser(_file, _words('{¦}¦]¦,¦{}⏎¦[{"role":"user","content":"¦"}]¦\\ud800')),
    "Claude Code": Parser(
        _claude_code,
        _words(
            "<system-reminder>¦</system-reminder>¦⏎<skill>¦</skill>¦<command-name>¦<command-args>"
            '¦<bash-input>¦<file name="¦# AGENTS.md instructions¦```¦Never ¦?¦⏎- ¦⏎⏎'
        ),
    ),
    "gptme": Parser(_gptme, _words("```shell⏎¦```⏎¦@shell(a): ¦{¦<think>¦</think>¦<tool-use>")),
    "command": Parser(
        lambda text: _tool_step({"command": text}, "ok"),
        _words("cat ¦cat > a <<E⏎¦<<¦cd a && ¦sed -n ¦rm ¦>¦; ¦ | ¦grep ¦*** Begin Patch⏎¦a/"),
    ),
    "edit": Parser(
        lambda text: _tool_step({"path": "a.py", "diff": text}, "ok"),
        _words("--- a⏎+++ b/a.py⏎¦@@⏎¦+a⏎¦-a⏎¦<<<<<<< SEARCH⏎¦=======⏎¦>>>>>>> REPLACE⏎"),
    ),
    "result": Parser(
        lambda text: _tool_step({"command": "make"}, text),
        _words("1\ta⏎¦a.py:1:¦error: ¦Exit code: ¦<output>¦{¦\x1b[¦\r¦a/¦a_¦aB¦="),
    ),
}
