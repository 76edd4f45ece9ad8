"""Confine commands with bubblewrap on Linux, and with Seatbelt on macOS."""

import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gptcompact.errors import UsageFailure
from gptcompact.running.guarded import GuardedPaths
from gptcompact.text import decode, squeeze

_HOME_DEPTH = 3  # As far as ~/code/other/.env.
_HOME_SECRETS = (  # Those that their names do not give away.
    ".azure .bash_history .claude .claude.json .codex .config/gcloud .config/gh .config/rclone "
    ".config/chromium .config/google-chrome .cache/huggingface/token .docker .local/share/keyrings "
    ".m2/settings.xml .mozilla .password-store .vault-token .zsh_history Library/Keychains"
)
_WAY_OUT = (
    "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`) and allow it user "
    "namespaces, or leave out --sandbox."
)


@dataclass(frozen=True)
class Walls:
    """All its paths exist, and have their links resolved."""

    work: Path
    temporary: Path
    frozen: list[Path]  # These can only be read.
    hidden: list[Path]  # These cannot even be read.
    pinned: list[Path]  # Folders that cannot be moved, to be replaced by a copy without the walls.


class Sandbox:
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
        frozen = _existing(path for path in found if path.name == ".git")
        secret = (path for path in found if path.name != ".git")
        private = (path for folder in self._private for path in _apart_from(self._work, folder))
        hidden = _existing([*secret, *self._in_home, *private])
        hidden = [path for path in hidden if not self._work.is_relative_to(path)]
        above = {folder for path in (*frozen, *own) for folder in path.parents}
        pinned = sorted(folder for folder in above if self._work in folder.parents)
        return Walls(self._work, self._temporary, frozen, _outermost(hidden), pinned)


@contextmanager
def open_sandbox(cwd: Path, private: Iterable[Path]) -> Iterator[Sandbox]:
    """Stops the run where commands cannot be confined."""
    with tempfile.TemporaryDirectory(prefix="gptcompact-", ignore_cleanup_errors=True) as temporary:
        sandbox = Sandbox(cwd, Path(temporary), private)
        trial = subprocess.run([*sandbox.wrapper(), "/bin/sh", "-c", ":"], capture_output=True)
        if trial.returncode:
            cause = squeeze(decode(trial.stderr))
            raise UsageFailure(f"The sandbox does not work here ({cause}). {_WAY_OUT}")
        yield sandbox


def bubblewrap(walls: Walls) -> list[str]:
    program = shutil.which("bwrap")
    if not program or Path(program).absolute().is_relative_to(walls.work):
        raise UsageFailure(f"--sandbox needs the program bwrap. {_WAY_OUT}")
    mounts: list[tuple[str | Path, ...]] = [
        ("--ro-bind", "/", "/"),
        ("--dev", "/dev"),
        ("--proc", "/proc"),
        ("--tmpfs", "/run"),  # The sockets of Docker, D-Bus and the like.
        ("--ro-bind-try", "/run/current-system", "/run/current-system"),  # NixOS's programs.
        ("--bind", walls.temporary, "/tmp"),
        *(("--bind-try", folder, folder) for folder in (walls.work, *walls.pinned)),
        *(("--ro-bind", path, path) for path in walls.frozen),
    ]
    for path in _outermost([*walls.hidden, *_listening_sockets()]):
        if path.is_relative_to(walls.work) or path.parts[1] not in ("tmp", "run"):
            folder = ("--tmpfs", path, "--remount-ro", path)
            mounts.append(folder if path.is_dir() else ("--ro-bind", "/dev/null", path))
    confined = ["--unshare-all", "--cap-drop", "ALL", "--setenv", "TMPDIR", "/tmp"]
    return [program, *confined, *(str(word) for mount in mounts for word in mount), "--"]


def seatbelt(walls: Walls) -> list[str]:
    """Paths go in as parameters, so that no name can be read as part of the profile."""
    parameters: list[str] = []

    def naming(kind: str, paths: Iterable[Path]) -> Iterator[str]:
        for path in paths:
            parameters.append(f"-DP{len(parameters)}={path}")
            yield f'({kind} (param "P{len(parameters) - 1}"))'

    writable = " ".join(naming("subpath", (walls.work, walls.temporary)))
    profile = [
        "(version 1) (deny default)",
        "(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem pseudo-tty)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        f'(allow file-write* {writable} (literal "/dev/null") (subpath "/dev/fd"))',
        *(f"(deny file-write* {one})" for one in naming("subpath", walls.frozen)),
        *(f"(deny file-write* {one})" for one in naming("literal", walls.pinned)),
        *(f"(deny file-read* file-write* {one})" for one in naming("subpath", walls.hidden)),
    ]
    confined = ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *parameters]
    return [*confined, "/usr/bin/env", f"TMPDIR={walls.temporary}"]


def _listening_sockets() -> list[Path]:
    """A socket in a folder that can only be read can still be connected to."""
    rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    named = (Path("/", row.partition(" /")[2]) for row in rows if " /" in row)
    return [path for path in _existing(named) if path.is_socket()]


def _apart_from(work: Path, folder: Path) -> Iterable[Path]:
    return folder.iterdir() if folder in work.parents and folder.is_dir() else [folder]


def _existing(paths: Iterable[Path]) -> list[Path]:
    """`os.path` passes over what cannot be looked at, where `Path` raises."""
    return sorted({Path(os.path.realpath(path)) for path in paths if os.path.exists(path)})  # noqa: PTH110


def _outermost(paths: list[Path]) -> list[Path]:
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(path.parents))
