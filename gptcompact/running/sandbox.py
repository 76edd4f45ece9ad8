"""`--sandbox`: what commands are kept from, and the check that this works here."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gptcompact.errors import UsageFailure
from gptcompact.running.guarded import GuardedPaths
from gptcompact.running.walls import WAY_OUT, Walls, bubblewrap, existing, outermost, seatbelt
from gptcompact.text import decode, squeeze

_HOME_DEPTH = 3  # As far as ~/code/other/.env.
_HOME_SECRETS = (  # Those that their names do not give away.
    ".azure .bash_history .claude .claude.json .codex .config/gcloud .config/gh .config/rclone "
    ".config/chromium .config/google-chrome .cache/huggingface/token .docker .local/share/keyrings "
    ".m2/settings.xml .mozilla .password-store .vault-token .zsh_history Library/Keychains"
)


class Sandbox:
    """The confinement of one session's commands."""

    def __init__(self, cwd: Path, temporary: Path, private: Iterable[Path]) -> None:
        self._work, self._temporary = cwd.resolve(), temporary.resolve()
        self._private = list(private)
        home = Path.home().resolve()
        if any(folder.is_relative_to(self._work) for folder in (home, self._temporary)) or (
            self._work in self._private
        ):
            raise UsageFailure(
                f"--sandbox would leave all of {cwd} open to commands. Start in a project's folder."
            )
        self._in_project = GuardedPaths(self._work, math.inf)
        self._in_home = [
            *(path for path in GuardedPaths(home, _HOME_DEPTH) if path.name != ".git"),
            *(home / name for name in _HOME_SECRETS.split()),
        ]

    def wrapper(self) -> list[str]:
        """The words that run whatever follows them in the sandbox."""
        return (seatbelt if sys.platform == "darwin" else bubblewrap)(self.walls())

    def walls(self) -> Walls:
        own = [folder for folder in self._private if folder.is_relative_to(self._work)]
        for folder in own:
            folder.mkdir(parents=True, exist_ok=True)  # Or a command could plant a config there.
        found = list(self._in_project)
        gits = [path for path in found if path.name == ".git"]
        # What this program runs unconfined may be installed in the project, as in its `.venv`.
        installed = map(Path, (sys.prefix, *os.get_exec_path()))
        frozen = existing([*gits, *map(_git_folder, gits), *installed])
        frozen = [path for path in frozen if self._work in path.parents]
        secret = (path for path in found if path.name != ".git")
        private = (path for folder in self._private for path in _apart_from(self._work, folder))
        hidden = existing([*secret, *self._in_home, *private])
        hidden = [path for path in hidden if not self._work.is_relative_to(path)]
        above = {folder for path in (*frozen, *own) for folder in path.parents}
        pinned = sorted(folder for folder in above if self._work in folder.parents)
        return Walls(self._work, self._temporary, frozen, outermost(hidden), pinned)


@contextmanager
def open_sandbox(cwd: Path, private: Iterable[Path]) -> Iterator[Sandbox]:
    """Stops the run where commands cannot be confined."""
    with tempfile.TemporaryDirectory(prefix="gptcompact-", ignore_cleanup_errors=True) as temporary:
        sandbox = Sandbox(cwd, Path(temporary), private)
        trial = subprocess.run([*sandbox.wrapper(), "/bin/sh", "-c", ":"], capture_output=True)
        if trial.returncode:
            cause = squeeze(decode(trial.stderr))
            raise UsageFailure(f"The sandbox does not work here ({cause}). {WAY_OUT}")
        yield sandbox


def _git_folder(git: Path) -> Path:
    """A `.git` may be a file that names the real one."""
    if not git.is_file():
        return git
    return git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")


def _apart_from(work: Path, folder: Path) -> Iterable[Path]:
    return folder.iterdir() if folder in work.parents and folder.is_dir() else [folder]
