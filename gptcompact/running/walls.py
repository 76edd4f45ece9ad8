"""The walls of a sandbox, and the words that make bubblewrap or Seatbelt put them up."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gptcompact.errors import UsageFailure

WAY_OUT = (
    "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`) and allow it user "
    "namespaces, or leave out --sandbox."
)


@dataclass(frozen=True)
class Walls:
    """What a sandbox lets commands do. All its paths exist, and have their links resolved."""

    work: Path
    temporary: Path
    frozen: list[Path]  # These can only be read.
    hidden: list[Path]  # These cannot even be read.
    pinned: list[Path]  # Folders that cannot be moved, to be replaced by a copy without the walls.


def bubblewrap(walls: Walls) -> list[str]:
    program = shutil.which("bwrap")
    if not program or Path(program).absolute().is_relative_to(walls.work):
        raise UsageFailure(f"--sandbox needs the program bwrap. {WAY_OUT}")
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
    for path in outermost([*walls.hidden, *_listening_sockets()]):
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
    return [path for path in existing(named) if path.is_socket()]


def existing(paths: Iterable[Path]) -> list[Path]:
    """`os.path` passes over what cannot be looked at, where `Path` raises."""
    return sorted({Path(os.path.realpath(path)) for path in paths if os.path.exists(path)})  # noqa: PTH110


def outermost(paths: list[Path]) -> list[Path]:
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(path.parents))
