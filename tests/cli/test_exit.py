"""How the command's process ends."""

import subprocess
import sys

LATE = """
import atexit, sys
from gptcompact.cli import run

atexit.register(print, "from a plugin's atexit", end="")
sys.argv[1:] = ["status", "missing"]
run()
"""


def test_exit_handlers_run_and_the_exit_code_stands(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = subprocess.run([sys.executable, "-c", LATE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "from a plugin's atexit")
