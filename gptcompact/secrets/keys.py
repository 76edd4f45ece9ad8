"""The secrets that a session knows of, and their removal from text."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from gptcompact.files import change_stamp, project_root
from gptcompact.messages import Message
from gptcompact.secrets.files import SecretFinder, start_of
from gptcompact.secrets.values import PLACEHOLDER, Secret, in_file, in_variable, is_real_key
from gptcompact.text import decode

_MOST_SEARCHED = 200_000  # Names in a project, nearest first.
_SMALL_PROJECT = 500  # With so few names, searching at every step costs next to nothing.


class Keys:
    """Provider keys, secret environment variables, and the values of the project's secret files."""

    def __init__(self, names: Iterable[str]) -> None:
        """`names` are the variables that hold provider keys."""
        self._names = frozenset(names)
        values = (os.environ.get(name, "").strip() for name in self._names)
        self._provider_keys = set(filter(is_real_key, values))
        self._near = SecretFinder(_SMALL_PROJECT, deep=False)
        self._below = SecretFinder(_MOST_SEARCHED, deep=True)
        self.reset()

    def reset(self) -> None:
        """Forget the files, and what the user chose to show."""
        self.has_redacted = False  # So the placeholder may have reached the model.
        self.search_is_due = True
        self._files: dict[Path, tuple[int, int]] = {}  # When each was changed, and its size.
        self._shown: set[Secret] = set()
        self._secrets: set[Secret] = set()
        self._add(secret for item in os.environ.items() for secret in in_variable(*item))

    def search(
        self, cwd: Path, is_known: Callable[[str], bool], deep: bool, also: Path | None
    ) -> None:
        """Take in the secret files that are new or changed, less the values known anyway."""
        root = project_root(cwd)
        deep = deep and self.search_is_due and not Path.home().is_relative_to(root)
        found = [] if deep and cwd == root else self._near.find(cwd)[0]
        if deep:
            below, searched = self._below.find(root)
            found, self.search_is_due = found + below, searched <= _SMALL_PROJECT
        for path in {cwd / ".env", *found, *self._files, *filter(None, [also])}:
            if (stamp := change_stamp(path, follow_links=True)) != self._files.get(path):
                self._files[path] = stamp
                self._add(secret for secret in _secrets_in(path) if not is_known(secret.text))

    def show(self, path: Path) -> None:
        """The user chose to show this file. Provider keys stay hidden all the same."""
        self._shown.update(_secrets_in(path))
        self._add(())

    def redact(self, text: str) -> str:
        hidden = self.mask(text)
        self.has_redacted |= hidden != text
        return hidden

    def mask(self, text: str) -> str:
        """What `redact` would give, for text that is only compared and never passed on."""
        for whole, lead in self._replacements:
            if whole in text:
                text = _replace(text, whole, lead)
        return text

    def scrub(self, message: Message) -> Message:
        calls = tuple(replace(c, arguments=self.redact(c.arguments)) for c in message.calls)
        facts = message.facts and replace(message.facts, command=self.redact(message.facts.command))
        return replace(message, content=self.redact(message.content), calls=calls, facts=facts)

    def environment(self) -> dict[str, str]:
        """This process's environment without the provider keys, under whatever name they stand."""
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self._names and not any(key in value for key in self._provider_keys)
        }

    def _add(self, secrets: Iterable[Secret]) -> None:
        self._secrets.update(secrets)
        hidden = (self._secrets - self._shown) | set(map(Secret, self._provider_keys))
        pairs = {(spell(s.text), spell(s.lead)) for s in hidden for spell in (str, _as_in_json)}
        # One new list, as a thread may be redacting; longest first, as one may hold another.
        self._replacements = sorted(pairs, key=lambda pair: (-len(pair[0]), pair))


def _replace(text: str, whole: str, lead: str) -> str:
    if not lead:
        return text.replace(whole, PLACEHOLDER)
    return re.sub(re.escape(whole) + r"(?!\w)", lambda _: lead + PLACEHOLDER, text)


def _as_in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _secrets_in(path: Path) -> set[Secret]:
    try:
        text = decode(start_of(path))
    except OSError:
        return set()
    is_public = "-----BEGIN CERTIFICATE" in text and "PRIVATE KEY" not in text
    return set() if is_public or "\0" in text else set(in_file(text))
