"""Which files hold secrets."""

import os
import re
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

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
MOST_FILE_BYTES = 65_536  # What is looked at of one file.


def holds_secrets(path: Path) -> bool:
    if any(map(has_secret_name, (path, path.resolve()))):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_PRIVATE_KEY.search(file.read(MOST_FILE_BYTES)))


def has_secret_name(path: Path) -> bool:
    named = _SECRET_NAME.fullmatch(path.name) and path.suffix.lower() not in _TEMPLATE_SUFFIXES
    return bool(named or _SECRET_FOLDERS.intersection(path.parts))


def find_secret_files(folder: Path, most: int, *, deep: bool) -> tuple[list[Path], int]:
    """The files with a secret name among the `most` nearest, and how many were looked at."""
    found: list[Path] = []
    waiting, searched = deque([str(folder)]), 0
    while waiting and searched < most:
        parent = waiting.popleft()
        all_secret = parent.rpartition("/")[2] in _SECRET_FOLDERS
        with suppress(OSError), os.scandir(parent) as entries:
            for entry in islice(entries, most - searched):
                searched += 1
                if entry.is_dir(follow_symlinks=False):
                    if deep and entry.name not in _OTHERS_CODE:
                        waiting.append(entry.path)
                elif all_secret or _SECRET_NAME.fullmatch(entry.name):
                    found.append(Path(entry.path))
    return list(filter(has_secret_name, found)), searched
