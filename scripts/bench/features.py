"""Each feature through each interface. A function sets its scene up for an input of one size."""

import json
from dataclasses import dataclass
from functools import partial

from tests.support.server import DEFAULT_TEXT, Reply, Server, call

from . import files, material
from .interfaces import INTERFACES, Scene, python, repl
from .programs import PRODUCT
from .rows import Growth

HEADINGS = ("Work", "Input", *INTERFACES, "Peak memory")
_YES = {"yes": True}


def prompt(program, turns):
    lines = {f"Question {n}?": f"Answer {n}." for n in range(turns)}
    program.server.queue(*lines.values())
    return Scene(lines)


def skill(program, number):
    files.configure_extensions(program, skills=number)
    program.server.queue(call("skill", name="skill-1"))
    return Scene(sends=files.SKILL_BODY)


def mcp_call(program, tokens):
    files.configure_extensions(program)
    echo = {"text": material.text(0, 1_000), "n": tokens // 1_000}
    program.server.queue(
        call("mcp_find", query="repeat a text", server="toy0"),
        call("mcp_call", tool="toy0/echo", arguments=echo),
    )
    return Scene(options=_YES, sends="Repeat a text")


def history_server(program, tokens):
    material.store(program, material.NAME, material.messages(tokens))
    home = {"GPTCOMPACT_HOME": str(program.home)}
    servers = {"history": {"command": str(program.path), "args": ["mcp"], "env": home}}
    files.configure_servers(program, servers)
    query = {"query": material.QUESTION, "conversation": material.NAME}
    program.server.queue(call("mcp_call", tool="history/search", arguments=query))
    return Scene(options=_YES, sends=f"[conversation {material.NAME}")


def reading(make, name, sends, program, size):
    (program.work / name).write_bytes(make(size))
    program.server.queue(call("read", path=name))
    return Scene(sends=sends)


def attaching(make, name, sends, program, size):
    (program.work / name).write_bytes(make(size))
    return Scene({f"Describe @{name} now.": DEFAULT_TEXT}, sends=sends)


def schema(program, items):
    item = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    answer = json.dumps([*({"n": n} for n in range(items)), {"n": 0, "last": "FINIS"}])
    program.server.queue(answer)
    return Scene({"List them.": "FINIS"}, {"schema": {"type": "array", "items": item}})


def notes(program, tokens):
    program.server.window = 2_000_000  # So that one request covers all of it.
    program.server.respond = material.notes_or(DEFAULT_TEXT)
    material.store(program, material.NAME, material.messages(tokens))
    lines = {"/compact": "compact:", "Go on.": DEFAULT_TEXT}
    return Scene(lines, {"name": material.NAME}, material.STANDING)


def editing(program, tokens):
    (program.work / "a.txt").write_text(material.text(0, tokens) + "\nold ending\n")
    program.server.queue(call("edit", path="a.txt", old="old ending", new="new ending"))
    return Scene(options=_YES, sends="Changed a.txt")


def writing(program, tokens):
    content = {"path": "a.txt", "content": material.text(0, tokens)}
    program.server.queue(Reply(calls=[("write", content)], piece=500))
    return Scene(options=_YES, sends="Created a.txt")


def undo(program, number):
    files.fill_repository(program.work, number)
    removal, check = call("shell", command="rm -r part_*"), call("read", path=files.file_name(7))
    program.server.queue(removal, "Tidied.", check)
    lines = {"Tidy up.": "Tidied.", "/undo --files": f"{number:,} files", "Look.": DEFAULT_TEXT}
    return Scene(lines, _YES, "value = 7")


@dataclass(frozen=True)
class Feature:
    name: str
    work: str
    size: int
    unit: str
    set_up: object
    without: object = None  # An interface that does not have it.

    def rows(self, bench):
        costs = [
            None
            if way is self.without
            else bench.tenfold(partial(self._once, bench, way), self.size)
            for way in INTERFACES.values()
        ]
        yield Growth(self.work, f"{self.size:,} {self.unit}", costs)

    def _once(self, bench, way, size):
        with Server(record=False) as server:
            program = bench.program(PRODUCT, server)
            scene = self.set_up(program, size)
            cost = way(program, scene)
        assert scene.sends.encode() in server.requests[-1].raw, f"{scene.sends!r} was not sent"
        program.remove()
        return cost


_TEXT = (lambda tokens: material.text(0, tokens).encode(), "a.txt", "read with offset")
_PDF = (files.pdf, "a.pdf", files.HEADING)
_WORD = (files.word, "a.docx", files.HEADING)
_SHEET = (files.sheet, "a.xlsx", files.HEADING)
_WEB = (files.web_page, "a.html", files.HEADING)
_PHOTO = (files.photo, "a.jpg", "data:image/")
_FEATURES = (
    Feature("turns", "Plain prompts", 2, "turns", prompt),
    Feature("skills", "Loading a skill", 20, "skills", skill),
    Feature("mcp", "Starting an MCP server and calling it", 10_000, "tokens", mcp_call),
    Feature("history", "The same with `gptcompact mcp`", 100_000, "tokens", history_server),
    Feature("read", "`read` of a text", 100_000, "tokens", partial(reading, *_TEXT)),
    Feature("pdf", "`read` of a PDF", 50, "pages", partial(reading, *_PDF)),
    Feature("word", "`read` of a Word file", 500, "paragraphs", partial(reading, *_WORD)),
    Feature("sheet", "`read` of a spreadsheet", 5_000, "rows", partial(reading, *_SHEET)),
    Feature("web", "`read` of a web page", 500, "paragraphs", partial(reading, *_WEB)),
    Feature("image", "`read` of a photo", 2, "megapixels", partial(reading, *_PHOTO)),
    Feature("attach-pdf", "`@a.pdf`", 50, "pages", partial(attaching, *_PDF), python),
    Feature("attach-image", "`@a.jpg`", 2, "megapixels", partial(attaching, *_PHOTO), python),
    Feature("schema", "`--schema`", 200, "items", schema, repl),
    Feature("notes", "`/compact` with notes, and a turn", 100_000, "tokens", notes),
    Feature("write", "`write`", 5_000, "tokens", writing),
    Feature("edit", "`edit`", 100_000, "tokens", editing),
    Feature("undo", "A command deletes files; `/undo --files`", 100, "files", undo),
)
MEASURES = {feature.name: feature.rows for feature in _FEATURES}
