"""Which files hold secrets."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gptcompact.files import Listings, as_utf8

_SECRET_NAME = re.compile(
    r"(\.env(\..*)?|.*\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.my\.cnf"
    r"|\.git-credentials|\.dockercfg|kubeconfig|id_(rsa|dsa|ecdsa|ed25519)[^.]*"
    r"|\.?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt|csv))?|service[-_]account.*\.json"
    r"|.*\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate))",
    re.IGNORECASE,
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube", "mcp-logins"})
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+[\w+/]{4}")
_OTHERS_CODE = frozenset({".git", "node_modules", ".venv", "venv", "site-packages", "__pycache__"})
_SEARCHED_BYTES = 65_536


def holds_secrets(path: Path) -> bool:
    if any(map(has_secret_name, (path, path.resolve()))):
        return True
    return bool(_PRIVATE_KEY.search(start_of(path)))


def start_of(path: Path) -> bytes:
    """As much of a file as is searched for secrets, with UTF-16 turned into UTF-8."""
    if not path.is_file():  # Opening a named pipe would wait for ever.
        return b""
    with path.open("rb") as file:
        return as_utf8(file.read(_SEARCHED_BYTES))[0]


def has_secret_name(path: Path) -> bool:
    named = _SECRET_NAME.fullmatch(path.name) and path.suffix.lower() not in _TEMPLATE_SUFFIXES
    return bool(named or _SECRET_FOLDERS.intersection(path.parts))


class SecretFinder:
    """Finds the files with a secret name among about the `most` nearest to a folder."""

    def __init__(self, most: int, *, deep: bool) -> None:
        self._most, self._deep = most, deep
        self._listings = Listings(self._look)

    def find(self, folder: Path) -> tuple[list[Path], int]:
        """Also returns how many names were looked at."""
        found: list[Path] = []
        waiting, searched = deque([str(folder)]), 0
        while waiting and searched < self._most:
            with suppress(OSError):
                files, folders, names = self._listings.of(waiting.popleft())
                found += files
                waiting += folders
                searched += names
        return found, searched

    def _look(self, entries: Iterator[os.DirEntry[str]]) -> tuple[list[Path], list[str], int]:
        nearest = list(islice(entries, self._most))
        all_secret = bool(nearest) and Path(nearest[0].path).parent.name in _SECRET_FOLDERS
        files, folders = [], []
        for entry in nearest:
            if entry.is_dir(follow_symlinks=False):
                if self._deep and entry.name not in _OTHERS_CODE:
                    folders.append(entry.path)
            elif all_secret or _SECRET_NAME.fullmatch(entry.name):
                files.append(Path(entry.path))
        return list(filter(has_secret_name, files)), folders, len(nearest)
