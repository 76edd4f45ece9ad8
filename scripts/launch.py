"""The second half of scripts/run: install what a local model needs, then start the program."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click

from gptcompact.cli import run
from gptcompact.cli.chat import chat
from gptcompact.config import ModelChoice, find_paths
from gptcompact.config.file import load_settings
from gptcompact.errors import Failure
from gptcompact.log.reader import read_newest
from gptcompact.log.store import Store
from gptcompact.providers import is_configured
from gptcompact.session.choice import choose_model

SCRIPTS = Path(__file__).parent


def prepare(arguments: list[str]) -> None:
    flags = chat.make_context("chat", arguments, help_option_names=[]).params
    paths = find_paths()
    settings, store = load_settings(paths.config_file), Store(paths.data)
    name = store.latest(Path.cwd()) if flags["latest"] else flags["name"]
    stored = ModelChoice()
    if name and store.exists(name):
        stored = read_newest(store.folder(name)).state.model
    choice = choose_model(
        ModelChoice(flags["model"] or "", flags["base_url"] or ""), stored, settings
    )
    names = (choice.name, flags["summary_model"] or settings.summary_model)
    if not is_configured(choice, settings):
        _step(SCRIPTS / "setup", "local", "trial")
        os.environ["GPTCOMPACT_TRIAL_MODEL"] = _step(sys.executable, SCRIPTS / "trial_model.py")
    elif any(name.lower().partition("/")[0] == "local" for name in names):
        _step(SCRIPTS / "setup", "local")


def _step(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout.strip()


if __name__ == "__main__":
    if sys.argv[1:2] == ["chat"]:
        try:
            with suppress(click.ClickException, Failure):  # The program itself reports these.
                prepare(sys.argv[2:])
        except KeyboardInterrupt:
            sys.exit(130)
    run()
