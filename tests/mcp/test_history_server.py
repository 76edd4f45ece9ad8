import json
import os
import re
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from gptcompact.cli.history_server import history_server
from gptcompact.log.store import Store
from tests.support.product import COMMAND, run
from tests.support.talk import talk


def stored(home):
    return {p: p.read_bytes() for p in (home / "conversations").rglob("*") if p.is_file()}


def ask(target, *calls):
    """The tools' names, and the text of each result, with "Error" before one that failed."""

    async def session():
        async with Client(target) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            results = [await client.call_tool(*call) for call in calls]
        return [names, *("Error" * r.is_error + r.content[0].text for r in results)]

    return anyio.run(session)


def test_the_sdks_client_searches_and_reads_stored_and_imported_conversations(server, home):
    Path("old.json").write_text(json.dumps([{"role": "user", "content": "The walrus is Wanda."}]))
    run("import", "old.json", "--name", "zoo")
    command = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=os.environ)
    with talk(server, name="live") as user:
        user.enter("We dropped redis because of the walrus.")
        before = stored(home)
        names, listed, everywhere, within, read = ask(
            command,
            ("conversations", {}),
            ("search", {"query": "walrus"}),
            ("search", {"query": "walrus", "conversation": "zoo"}),
            ("read", {"conversation": "live"}),
        )
        assert stored(home) == before
    assert names == ["conversations", "search", "read"]
    assert "zoo" in listed and "live" in listed
    assert "Wanda" in everywhere and "redis" in everywhere and "redis" not in within
    assert re.search("user:\nWe dropped redis.*assistant:\nHello", read, re.DOTALL)


def test_pages_hold_everything_once_across_compactions_and_nothing_undone(server, home):
    lines = [f"entry {n} of the diary" for n in range(2500)]
    with talk(server, name="c") as user:
        for text in ("\n".join(lines[:2000]), "/compact rules", "\n".join(lines[2000:]), "Oops"):
            user.enter(text)
        user.enter("/undo")
    target, where, text = history_server(Store(home)), {}, ""
    while where is not None:
        text += (shown := ask(target, ("read", {"conversation": "c", **where}))[1]) + "\n"
        more = re.search(r"\[More: (.*)\]$", shown)
        where = dict(pair.split("=") for pair in more[1].split(", ")) if more else None
        assert len(shown) < 17_000
    assert re.findall("entry .* diary", text) == lines and "Oops" not in text


def test_bad_requests_get_a_plain_error(server, home):
    with talk(server, name="c") as user:
        user.enter("Hi")
    _, *errors, empty = ask(
        history_server(Store(home)),
        ("read", {"conversation": "../c"}),
        ("read", {"conversation": "c", "id": "9.9"}),
        ("read", {"conversation": "c", "id": "last"}),
        ("search", {"query": "x", "conversation": "other"}),
        ("search", {"query": "x", "limit": 0}),
        ("search", {"query": '" OR *'}),
    )
    assert all(error.startswith("Error") for error in errors)
    assert "no message 9.9" in errors[1] and "other" in errors[3]
    assert empty == "Nothing matches."
