"""What the model is told of the day, the project and the folder."""

from datetime import date
from pathlib import Path

import pytest

from gptcompact.events import Notice
from gptcompact.session import prompt
from tests.support.talk import talk


def test_a_new_day_is_told_without_changing_what_was_sent(server, monkeypatch):
    class Tomorrow(date):
        @classmethod
        def today(cls):
            return cls(2099, 1, 2)

    with talk(server, name="c") as chat:
        chat.enter("One.")
    assert str(date.today()) in server.requests[0].messages[0]["content"]
    monkeypatch.setattr(prompt, "date", Tomorrow)
    with talk(server, name="c") as chat:
        chat.enter("Two.")
        chat.enter("Three.")
    last = server.requests[-1]
    assert last.prompt.startswith(server.requests[0].prompt) and last.text.count("2099-01-02") == 1


def test_claude_md_serves_only_where_there_is_no_agents_md(server):
    for name in ("CLAUDE.md", "AGENTS.md"):
        Path(name).write_text(f"Rule of {name}")
        with talk(server) as chat:
            chat.enter("Hi.")
        text = server.requests[-1].text
        assert f"Rule of {name}" in text and text.count("Rule of") == 1


def test_a_move_is_announced_and_what_was_read_stays_behind(server, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    for folder in (Path(), other):
        (folder / "a").write_text("same\n")
    with talk(server, name="c", yes=True) as chat:
        chat.use("read", path="a")
    with talk(server, name="c", yes=True, cwd=other) as chat:
        assert chat.use("write", path="a", content="x").failed
    assert any(isinstance(e, Notice) and f"now works in {other}" in e.text for e in chat.events)
    assert f"now works in {other}" in server.requests[-1].text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_agents_md_is_read_however_it_was_saved(server, encoding):
    rule = "Répondez toujours en français, même à une question posée très brièvement."
    Path("AGENTS.md").write_text(f"{rule}\r\n", encoding)
    with talk(server) as chat:
        chat.enter("Hello.")
    assert server.requests[0].messages[0]["content"].endswith(f"AGENTS.md\n{rule}")


@pytest.mark.parametrize(
    ("target", "is_read"), [("notes.md", True), (".env", False), ("../notes.md", False)]
)
def test_a_linked_agents_md_is_followed_only_to_a_plain_file_of_the_project(
    server, target, is_read
):
    Path(target).write_text("The heron left at dawn.\n")
    Path("AGENTS.md").symlink_to(target)
    with talk(server) as chat:
        chat.enter("Hello.")
    assert ("heron" in server.requests[0].text) == is_read
