"""`/copy`. No test reaches the clipboard of whoever runs it."""

import base64
import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.product import script
from tests.support.server import call
from tests.support.terminal import Term, chat_command

SSH = {"SSH_CONNECTION": "a 1 b 22", "TMUX": ""}


@pytest.fixture
def programs(tmp_path):
    """A PATH whose clipboard programs write their input to a file named after them."""
    for name in ("xclip", "tmux"):
        (tmp_path / name).write_text(f"#!/bin/sh\ncat > {name}.txt\n")
        (tmp_path / name).chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


def sent(term):
    return base64.b64decode(re.findall("\x1b]52;c;(.*?)\a", term.raw)[-1]).decode()


def test_over_ssh_the_terminal_and_tmux_get_the_answer(server, programs):
    server.queue("  **Größe**\n\x1b[201~x\n", call("complete", summary="All of it."))
    with Term(chat_command(server), env=SSH | programs | {"TMUX": "set"}) as term:
        term.ready()
        term.ask("/copy", "no answer to copy")
        term.ask("go", "Größe")
        term.ask("/copy", "Sent the last answer (2 lines)")
        assert sent(term) == Path("tmux.txt").read_text() == "  **Größe**\n\\x1b[201~x"
        term.ask("finish", "All of it.")
        term.ask("/copy", "Sent the last answer (1 line)")
        assert sent(term) == "All of it."


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere it would be the real clipboard.")
def test_on_a_desktop_the_clipboard_gets_a_resumed_answer(server, programs, monkeypatch):
    for name in ("SSH_CONNECTION", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    server.queue("The answer.")
    script(server, ["go"])
    with Term(chat_command(server, "--name", "c"), env=programs | {"DISPLAY": "none"}) as term:
        term.ready()
        term.ask("/copy", "Copied the last answer")
    assert Path("xclip.txt").read_text() == "The answer."


def test_a_script_is_told_the_way_out(server):
    assert "only in the REPL" in script(server, ["/copy"], expect=2).err
