"""The tokenizer: with a vocabulary of single bytes from the loopback server, and the real one."""

from base64 import b64encode
from hashlib import sha256

import pytest
import tiktoken
from tiktoken_ext import openai_public

from gptcompact import tokens
from tests.support.places import PROJECT
from tests.support.product import prose
from tests.support.server import Reply
from tests.support.talk import talk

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


SAMPLES = {
    "prose": (PROJECT / "README.md").read_text()[:10_000],
    "code": (PROJECT / "gptcompact/tokens.py").read_text(),
    "json": (PROJECT / "tests/data/format-1/000003.jsonl").read_text(),
    "numbers": " ".join(map(str, range(0, 1_000_000, 997))),
    "Russian": "Пожалуйста, посмотрите этот файл: в нём ошибка. " * 20,
    "Chinese": "请看这个文件，里面有错误。" * 20,
    "emoji": "👩‍👩‍👧 🇯🇵 ✓ → 😀 <|endoftext|> " * 20,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_real_count_is_tiktokens_and_the_estimate_is_no_lower(vocabulary, home, name):
    text, count = SAMPLES[name], tokens.Tokenizer(home, may_fetch=False).counter()
    assert count(text) == len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))
    assert count(text) <= tokens.estimate(text)


def test_a_conversation_goes_on_when_the_vocabulary_comes_and_goes(vocabulary, server, monkeypatch):
    server.window = 4_000
    for run, is_there in enumerate([False, True, False, True], 1):
        with monkeypatch.context() as changed:
            if not is_there:
                changed.delenv("TIKTOKEN_CACHE_DIR")
            with talk(server, name="c", strategy="rules") as chat:
                for n in range(8):
                    chat.enter(prose(n, 300))
                conversation = chat.session.conversation
                assert bool(conversation.messages[-1].tokens) == is_there
                assert conversation.state.compactions >= run
    assert not server.overflows
