"""Check that reading a repository runs no program that it names, as even `git status` may."""

import re
from dataclasses import replace
from pathlib import Path

from gptcompact.judge.place import Place
from gptcompact.judge.syntax import Doubt

_NAMES_A_PROGRAM = re.compile(
    r"core\.(fsmonitor|alternaterefscommand)|diff\.external|diff\..*\.(command|textconv)"
    r"|(filter|gpg|hook)\..*|merge\..*\.driver|remote\..*\.promisor|extensions\.partialclone",
    re.DOTALL,
)
_USERS_OWN_SCOPES = ("system", "global", "command", "unknown")  # Apple's defaults are "unknown".
_SUBMODULE_MODE = "160000 "


def check_repository(place: Place) -> Path:
    """Returns the top of the work tree, unless reading it could run a program."""
    asked = ("rev-parse", "--show-toplevel", "--git-path", "hooks/post-index-change")
    lines = "".join(place.probe("git", *asked)).splitlines()
    if len(lines) != 2:
        raise Doubt
    top, hook = Path(lines[0]), place.here / lines[1]
    settings = place.probe("git", "config", "--list", "--show-scope", "--name-only", "-z")
    if hook.exists() or not settings or not place.here.is_relative_to(top):
        raise Doubt
    for scope, name in zip(settings[::2], settings[1::2], strict=True):
        if scope not in _USERS_OWN_SCOPES and _NAMES_A_PROGRAM.fullmatch(name):
            raise Doubt
    for entry in replace(place, here=top).probe("git", "ls-files", "--stage", "-z"):
        if entry.startswith(_SUBMODULE_MODE):
            _check_submodule(replace(place, here=(top / entry.partition("\t")[2]).resolve()), top)
    return top


def _check_submodule(place: Place, top: Path) -> None:
    if (place.here / ".git").exists():
        if top not in place.here.parents:
            raise Doubt
        check_repository(place)
