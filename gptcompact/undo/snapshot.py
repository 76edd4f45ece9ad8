"""A git work tree at one moment. Git has the clean files already, so only the others are copied.

Git is given a copy of the index and is only asked questions, so nothing of the user's changes.
"""

import os
import re
import stat
import subprocess
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from gptcompact.errors import Failure
from gptcompact.files import change_stamp
from gptcompact.session.seen import digest_of
from gptcompact.undo.versions import MOST_COPIED, MOST_COPIED_FILE, Version, version_of

MOST_COPIED_FILES = 2_000
_SECONDS = 20
_MOST_NAMED = 100  # With more paths, it is quicker to list the whole index.
_INDEXED = re.compile(r"(\d+) (\w+) 0\t([^\0]*)\0[^\0]*?size: (\d+)")
_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")


class GitFailed(Failure):
    """Git gave an error, or took too long."""


class Snapshot:
    """The files of a work tree as they were when this was made."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._config = {"core.fsmonitor": "false"}
        self._index: tuple[bytes, int] | None = None  # With the time at which it was written.
        # A filter is a program that the repository names, and that nobody approved.
        for key in self._ask("config", "--list", "--name-only").splitlines():
            if re.fullmatch(r"filter\..*\.(clean|process|required)", key):
                self._config[key] = ""
        index = root / self._ask("rev-parse", "--git-path", "index").removesuffix("\n")
        self._index = (index.read_bytes(), index.stat().st_mtime_ns) if index.exists() else (b"", 0)
        dirty, self._uncovered = self._status()
        self._stamps = {name: change_stamp(root / name, follow_links=False) for name in dirty}
        self._copies = dict(self._copy())

    def suspects(self) -> set[Path]:
        """The files that may have changed since."""
        dirty, _ = self._status()
        names = {name for name in dirty - self._stamps.keys() if self._covers(name)}
        names |= {
            name
            for name, old in self._stamps.items()
            if change_stamp(self._root / name, follow_links=False) != old
        }
        return {self._root / name for name in names}

    def versions(self, paths: Collection[Path]) -> dict[Path, Version]:
        """As they were, for those that git tracked or listed."""
        names = {str(p.relative_to(self._root)) for p in paths if p.is_relative_to(self._root)}
        found = {name: self._copies[name] for name in names & self._copies.keys()}
        found |= self._indexed(names - found.keys())
        return {self._root / name: version for name, version in found.items()}

    def _status(self) -> tuple[set[str], set[str]]:
        """The files that differ from the index, and what git does not look into."""
        dirty, uncovered = set(), set()
        for row in filter(None, self._ask(*_STATUS, "--ignored=matching").split("\0")):
            if row[0] == "!" or row[-1] == "/":
                uncovered.add(row[3:].rstrip("/"))
            elif row[1] != " ":
                dirty.add(row[3:])
        return dirty, uncovered

    def _covers(self, name: str) -> bool:
        return self._uncovered.isdisjoint(map(str, (name, *Path(name).parents)))

    def _copy(self) -> Iterator[tuple[str, Version]]:
        """The files that were changed last come first, as they are the work at hand."""
        room = MOST_COPIED
        for number, name in enumerate(sorted(self._stamps, key=self._stamps.__getitem__)[::-1]):
            most = min(room, MOST_COPIED_FILE) if number < MOST_COPIED_FILES else -1
            version = version_of(self._root / name, most)
            room -= len(version.data or b"")
            yield name, version

    def _indexed(self, names: set[str]) -> dict[str, Version]:
        if not names:
            return {}
        named = names if len(names) <= _MOST_NAMED else ()
        listed = _INDEXED.findall(self._ask("ls-files", "-z", "--stage", "--debug", "--", *named))
        rows = [
            (name, int(mode, 8), key, int(size))
            for mode, key, name, size in listed
            if name in names
        ]
        keys, room = [], MOST_COPIED
        for _, _, key, size in rows:
            if size <= min(room, MOST_COPIED_FILE):
                keys.append(key)
                room -= size
        blobs = dict(self._blobs(keys))
        return {name: _as_checked_out(blobs.get(key), mode, size) for name, mode, key, size in rows}

    def _blobs(self, keys: list[str]) -> Iterator[tuple[str, bytes]]:
        output = BytesIO(self._run("cat-file", "--batch", stdin="\n".join(keys).encode()))
        for heading in iter(output.readline, b""):
            key, kind, *size = heading.decode().split()
            if kind != "missing":
                yield key, output.read(int(size[0]) + 1)[:-1]

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments))

    def _environment(self) -> dict[str, str]:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        for n, (key, value) in enumerate(self._config.items()):
            environment |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        # With no protocol allowed, a partial clone fetches nothing.
        return environment | {"GIT_CONFIG_COUNT": str(len(self._config)), "GIT_ALLOW_PROTOCOL": ""}

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        environment = self._environment()
        with TemporaryDirectory(prefix="gptcompact-") as folder:
            if self._index:
                (data, written), copy = self._index, Path(folder, "index")
                environment["GIT_INDEX_FILE"] = str(copy)
                if data:  # Git trusts a file's time only if the index is younger.
                    copy.write_bytes(data)
                    os.utime(copy, ns=(written, written))
            try:
                return subprocess.run(
                    [
                        "git",
                        "--no-optional-locks",
                        "--literal-pathspecs",
                        "--work-tree=.",
                        *arguments,
                    ],
                    cwd=self._root,
                    env=environment,
                    input=stdin,
                    capture_output=True,
                    timeout=_SECONDS,
                    check=True,
                ).stdout
            except (OSError, subprocess.SubprocessError) as error:
                raise GitFailed(f"`git {arguments[0]}` failed or took too long") from error


def _as_checked_out(blob: bytes | None, mode: int, size: int) -> Version:
    """The index knows the size on disk, which tells whether git had converted the content."""
    forms = () if blob is None else (blob, blob.replace(b"\n", b"\r\n"))
    data = next((form for form in forms if size in (len(form), 0)), None)  # 0: not noted.
    mode |= 0o777 * stat.S_ISLNK(mode)
    return Version("unknown" if data is None else digest_of(data), mode, data)
