"""Which values are secret, in the environment and in a file of secrets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gptcompact.text import snake_case

PLACEHOLDER = "[redacted]"
_SECRET_WORD = re.compile(
    r"(?:^|_)(?:pass|pat|auth|salt|credentials?|cookie|key)(?:_|$)|_pwd$"
    r"|(?:password|passwd|passphrase|secret|token|apikey|accesskey|privatekey)(?![a-z])"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:file|path|dir|sock|name|type|mode|method|provider|url|uri|endpoint|host|user|ttl|limit)$"
    r"|(?:public|publishable|sort|primary|foreign|partition|cache|config|gpg)_key"
)
_SETTING = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null)|[0-9]{0,3}|\$[{(].*|\$[A-Z_]+|[~.]*/[\w./-]*"
)
_WORDS = re.compile(r"[A-Z]?[a-z _.-]{0,15}|[A-Z_]{0,15}|[0-9]{0,11}|.{0,7}")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"(?P<a>(?:\\.|[^"\n])*+)"|'(?P<b>[^'\n]*+)'|"""
    r"""(?P<c>[^\s{\[/][^\n]*?|/(?!/)\S*+)(?= #|$))""",
    re.MULTILINE,
)
_IN_PLACE = (
    re.compile(r"(?P<lead>://[^\s:/@]*+:)(?P<value>[^\s/]+)@"),  # In a URL.
    re.compile(r"\b(?:machine|login) \S++\s++(?P<lead>password[ \t]++)(?P<value>\S++)"),  # .netrc
    re.compile(r"^(?P<lead>(?:[^\s:=]++:){4})(?P<value>[^\s:]++)$", re.MULTILINE),  # .pgpass
)
_TOKEN = re.compile(r"[A-Za-z0-9+/_-]{20,}+={0,2}")
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_SHORTEST_KEY, _SHORTEST_KEY_WITH_DIGITS = 14, 8


@dataclass(frozen=True)
class Secret:
    """A value to hide. One that could be an ordinary word is hidden only after its `lead`."""

    value: str
    lead: str = ""

    @property
    def text(self) -> str:
        return self.lead + self.value


def in_variable(name: str, value: str) -> Iterator[Secret]:
    if _is_secret_name(name):
        yield from _secret(value.strip(), f"{name}=")
        yield from _tokens(value)  # Such as the lines of a private key.
    yield from _passwords_in_place(value)


def in_file(text: str) -> Iterator[Secret]:
    """Any format of names and values will do, so nothing is parsed as one of them."""
    text = text.replace("\r\n", "\n")
    for found in _ASSIGNMENT.finditer(text):
        if _is_secret_name(found["name"]) and (group := found.lastgroup):
            yield from _secret(found[group].rstrip(), text[found.start() : found.start(group)])
    if re.fullmatch(r"\s*+[^\s=:]++\s*+", text):  # The file is nothing but the secret.
        yield from _secret(text.strip(), "")
    yield from _passwords_in_place(text)
    yield from _tokens(text.replace("\\n", "\n"))


def is_real_key(value: str) -> bool:
    """Local servers take keys such as "ollama", which are also ordinary words."""
    return len(value) >= _SHORTEST_KEY or (
        len(value) >= _SHORTEST_KEY_WITH_DIGITS and any(map(str.isdigit, value))
    )


def _is_secret_name(name: str) -> bool:
    words = re.sub("[.-]", "_", snake_case(name))
    return bool(_SECRET_WORD.search(words)) and not _ABOUT_A_SECRET.search(words)


def _secret(value: str, lead: str) -> Iterator[Secret]:
    if _SETTING.fullmatch(value) or value in PLACEHOLDER:
        return
    if not _WORDS.fullmatch(value):
        yield Secret(value)
    elif lead:
        yield Secret(value, lead)


def _passwords_in_place(text: str) -> Iterator[Secret]:
    for found in (found for place in _IN_PLACE for found in place.finditer(text)):
        yield from _secret(found["value"], found["lead"])


def _tokens(text: str) -> Iterator[Secret]:
    """What looks random is secret under any name."""
    for token in _TOKEN.findall(text):
        if any(not (run.isalpha() or run.isdigit()) for run in _RANDOM_RUN.findall(token)):
            yield Secret(token)
