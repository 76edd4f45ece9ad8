"""Token counts: tiktoken's where its vocabulary is at hand, a cautious estimate where it is not."""

import json
import os
import re
import threading
from binascii import a2b_base64
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from gptcompact.files import replace_file
from gptcompact.messages import Message, ToolSpec

Count = Callable[[str], int]

FRAMING = 4  # What a provider adds around each message and each call.
IMAGE_TOKENS = 1_200
BYTES_PER_TOKEN = 3  # Where nobody has counted. It errs towards more tokens.
USUAL_CHARS_PER_TOKEN = 4
MOST_CHARS_PER_TOKEN = 8  # No real text averages more.
FETCH_SECONDS = 20
VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
VOCABULARY_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
VOCABULARY_FILE = "fb374d419588a4632f3f557e76b4b70aebbca790"  # tiktoken's name: the URL's SHA-1.
# The vocabulary's definition says how text is split before it is looked up.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _ENDING = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
VOCABULARY_PATTERN = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_ENDING}|{_LEAD}{_UPPER}+{_LOWER}*{_ENDING}|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"
_SLICE = 20_000  # tiktoken slows down, then panics, on very long runs of one character.

# One match is about one token of a poor tokenizer, so the estimate errs on the high side.
_PIECE = re.compile(
    r" ?(?:[A-Z]?[a-z]{3,5}|[a-z]{1,2}|[A-Z]{1,2}|[\x80-\u07ff]{1,2}|[!-/:-@\[-`{-~]{1,2})"
    r"|[0-9]{1,2}|\s{1,8}|.",
    re.DOTALL,
)
_RARE = re.compile("[\u2190-\u2bff\U00010000-\U0010ffff]")  # Symbols and emoji take several.


def estimate(text: str) -> int:
    pieces = _PIECE.subn("", text)[1]
    return pieces if text.isascii() else pieces + 2 * _RARE.subn("", text)[1]


def upper_bound(text: str) -> int:
    """No tokenizer makes more tokens than there are bytes."""
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


def message_size(message: Message, count: Count) -> int:
    if message.tokens:
        return message.tokens
    calls = sum(FRAMING + count(call.name) + count(call.arguments) for call in message.calls)
    reasoning = message.reasoning.tokens if message.reasoning else 0
    return FRAMING + count(message.content) + calls + reasoning + IMAGE_TOKENS * len(message.images)


def size(messages: Iterable[Message], count: Count) -> int:
    return sum(message_size(message, count) for message in messages)


def tools_size(tools: Iterable[ToolSpec], count: Count) -> int:
    return sum(
        _tool_size(tool.name + tool.description + json.dumps(tool.parameters), count)
        for tool in tools
    )


@lru_cache  # The same tools are counted at every step.
def _tool_size(text: str, count: Count) -> int:
    return 2 * FRAMING + count(text)


class Tokenizer:
    """Loads the vocabulary on first use. A missing one is fetched once, in the background."""

    def __init__(self, cache: Path, *, may_fetch: bool) -> None:
        self._file = Path(os.environ.get(_CACHE_VARIABLE) or cache) / VOCABULARY_FILE
        self.may_fetch = may_fetch
        self._encode: Callable[[str], list[int]] | None = None
        self._fetching: threading.Thread | None = None
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._encode is not None

    def counter(self, *, wait: bool = False) -> Count:
        """The best count to be had now. It stays the same for as long as the caller holds it."""
        with self._lock:
            if self._encode is None:
                self._prepare(wait)
        return self._count if self._encode else estimate

    def stamp(self, message: Message) -> Message:
        """The message with its count, if that is exact and costs no wait for the vocabulary."""
        if message.tokens or not self.loaded:
            return message
        return replace(message, tokens=message_size(message, self._count))

    def _count(self, text: str) -> int:
        encode = self._encode
        assert encode
        if len(text) <= _SLICE:
            return len(encode(text))
        return sum(len(encode(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))

    def _prepare(self, wait: bool) -> None:
        if self._load() or not self.may_fetch:
            return
        if self._fetching is None:
            self._fetching = threading.Thread(target=self._fetch, daemon=True)
            self._fetching.start()
        if wait:
            self._fetching.join(FETCH_SECONDS)
            self._load()

    def _load(self) -> bool:
        if not (self._file.is_file() and _is_vocabulary(self._file.read_bytes())):
            return False
        self._encode = _encoder(self._file)
        return True

    def _fetch(self) -> None:
        from http.client import HTTPException
        from urllib.request import urlopen

        with suppress(OSError, HTTPException):  # The estimate serves instead.
            with urlopen(VOCABULARY_URL, timeout=FETCH_SECONDS) as response:
                data = response.read()
            if _is_vocabulary(data):
                replace_file(self._file, data)


@cache
def _encoder(file: Path) -> Callable[[str], list[int]]:
    """Not `tiktoken.get_encoding`, which only a change of the environment can point at a folder."""
    import tiktoken

    words = iter(file.read_bytes().split())
    ranks = {a2b_base64(token): int(rank) for token, rank in zip(words, words, strict=True)}
    return tiktoken.Encoding(
        file.name, pat_str=VOCABULARY_PATTERN, mergeable_ranks=ranks, special_tokens={}
    ).encode_ordinary


def _is_vocabulary(data: bytes) -> bool:
    from hashlib import sha256

    return sha256(data).hexdigest() == VOCABULARY_SHA256
