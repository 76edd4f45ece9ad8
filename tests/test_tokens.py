"""The tokenizer, with a vocabulary of single bytes from the loopback server."""

from base64 import b64encode
from hashlib import sha256

import pytest
from tiktoken_ext import openai_public

from gptcompact import tokens
from tests.support.server import Reply

VOCABULARY = b"".join(b"%s %d\n" % (b64encode(bytes([n])), n) for n in range(256))


@pytest.fixture
def hub(server, monkeypatch):
    monkeypatch.setattr(tokens, "VOCABULARY_URL", f"{server.root}/vocabulary")
    monkeypatch.setattr(tokens, "VOCABULARY_SHA256", sha256(VOCABULARY).hexdigest())
    server.pages["/vocabulary"] = Reply(body=VOCABULARY)
    return server


def test_the_vocabulary_is_fetched_once_into_the_cache(hub, home):
    for _ in range(2):
        count = tokens.Tokenizer(home, may_fetch=True).counter(wait=True)
        assert count("<|endoftext|>") == 13 and count(" " * 1_000_000) == 1_000_000
    assert hub.gets == ["/vocabulary"]


def test_a_local_chat_never_fetches(hub, home):
    assert tokens.Tokenizer(home, may_fetch=False).counter(wait=True) is tokens.estimate
    assert not hub.gets


@pytest.mark.parametrize("reply", [Reply(body=b"a login page"), Reply(body=VOCABULARY, delay=60)])
def test_a_bad_or_slow_download_leaves_the_estimate(hub, home, monkeypatch, reply):
    monkeypatch.setattr(tokens, "FETCH_SECONDS", 0.3)
    hub.pages["/vocabulary"] = reply
    assert tokens.Tokenizer(home, may_fetch=True).counter(wait=True) is tokens.estimate
    assert not home.exists()


def test_a_damaged_cache_is_fetched_again(hub, home):
    home.mkdir()
    (home / tokens.VOCABULARY_FILE).write_bytes(VOCABULARY[:100])
    assert tokens.Tokenizer(home, may_fetch=True).counter(wait=True)("abc") == 3


def test_text_is_split_as_tiktoken_splits_it(monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})
    assert openai_public.o200k_base()["pat_str"] == tokens.VOCABULARY_PATTERN
