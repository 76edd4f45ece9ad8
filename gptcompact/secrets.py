"""Keep keys and secret files away from the model and the logs."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gptcompact.messages import Message

_SECRET_NAME = re.compile(
    r"(\.env(\..*)?|.*\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.my\.cnf"
    r"|\.git-credentials|\.dockercfg|kubeconfig|id_(rsa|dsa|ecdsa|ed25519)[^.]*"
    r"|\.?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt|csv))?|service[-_]account.*\.json"
    r"|.*\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate))",
    re.IGNORECASE,
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube"})
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+[\w+/]{4}")


class Keys:
    """The provider keys in the environment."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        values = {os.environ.get(name, "").strip() for name in self._names}
        self._values = sorted(filter(_is_real_key, values), key=len, reverse=True)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "[redacted]")
        return text

    def scrub(self, message: Message) -> Message:
        calls = tuple(replace(c, arguments=self.redact(c.arguments)) for c in message.calls)
        return replace(message, content=self.redact(message.content), calls=calls)

    def environment(self) -> dict[str, str]:
        """This process's environment without the keys, under whatever name they stand."""
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self._names and self.redact(value) == value
        }


def holds_secrets(path: Path) -> bool:
    if any(map(has_secret_name, (path, path.resolve()))):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_PRIVATE_KEY.search(file.read(65_536)))


def has_secret_name(path: Path) -> bool:
    named = _SECRET_NAME.fullmatch(path.name) and path.suffix.lower() not in _TEMPLATE_SUFFIXES
    return bool(named or _SECRET_FOLDERS.intersection(path.parts))


def _is_real_key(value: str) -> bool:
    """Local servers take placeholders such as "ollama", which are also ordinary words."""
    return len(value) >= 14 or (len(value) >= 8 and any(map(str.isdigit, value)))
