"""`gptcompact compact` and `gptcompact.compact()`."""

import json

import pytest

import gptcompact
from gptcompact import tokens
from gptcompact.transcripts import from_openai
from tests.support.product import prose, run
from tests.support.server import error

RULE = "Never touch the goats."


@pytest.fixture(autouse=True)
def no_download(tmp_path, monkeypatch):
    """Send the fetch of the vocabulary to a closed port of this machine."""
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def transcript(steps):
    items = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": RULE}]
    for n in range(steps):
        function = {"name": "bash", "arguments": json.dumps({"cmd": f"cat pen_{n}.txt"})}
        items.append(
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": f"c{n}", "type": "function", "function": function}],
            }
        )
        items.append({"role": "tool", "tool_call_id": f"c{n}", "content": prose(n, 100)})
    return items


def size(items):
    return tokens.size(from_openai(items), tokens.estimate)


def test_the_filter_and_the_function_agree_and_fit():
    items = transcript(100)
    done = run("compact", "-", "--budget", "2k", stdin=json.dumps(items))
    smaller = json.loads(done.out)
    assert smaller == gptcompact.compact(items, 2_000) and items == transcript(100)
    assert size(smaller) <= 2_000 and f"→ {size(smaller):,} estimated tokens" in done.err
    assert smaller[0] == items[0] and smaller[-1] == items[-1] and RULE in smaller[1]["content"]


def test_with_the_vocabulary_the_budget_is_used_and_held_in_real_tokens(vocabulary, home):
    done = run("compact", "-", "--budget", "2k", stdin=json.dumps(transcript(100)))
    count = tokens.Tokenizer(home, may_fetch=False).counter()
    real = tokens.size(from_openai(json.loads(done.out)), count)
    assert 1_600 < real <= 2_000 and f"→ {real:,} tokens" in done.err


def test_what_fits_comes_back_unchanged():
    items = [
        {"role": "developer", "content": [{"type": "text", "text": "é"}], "x": 1},
        *transcript(2)[1:],
    ]
    assert gptcompact.compact(items, 5_000) == items
    assert gptcompact.compact([], 10) == []
    for given in (items, {"messages": items}):
        assert (
            json.loads(run("compact", "-", "--budget", 5_000, stdin=json.dumps(given)).out) == items
        )


def test_a_budget_too_small_is_a_clear_error():
    items = [{"role": "system", "content": prose(1, 500)}, *transcript(5)[1:]]
    with pytest.raises(gptcompact.BudgetTooSmall, match="100"):
        gptcompact.compact(items, 100)
    done = run("compact", "-", "--budget", 100, stdin=json.dumps(items), expect=1)
    assert done.out == "" and done.err.count("\n") == 1


@pytest.mark.parametrize("bad", ["", "{", "[1]", "\0\1"])
def test_bad_input_is_one_line(bad):
    assert run("compact", "-", "--budget", 100, stdin=bad, expect=1).err.count("\n") == 1


def test_a_model_may_write_the_summary(server):
    def compact(strategy, expect=0):
        flags = ["--budget", "2k", "--strategy", strategy, "--base-url", server.url]
        return run("compact", "-", *flags, stdin=json.dumps(transcript(100)), expect=expect)

    server.queue("Pens were read.")
    assert "Pens were read." in compact("auto").out
    server.respond = lambda _: error(400, "No.")
    assert RULE in compact("auto").out
    assert "The summary failed" in compact("resume", expect=1).err


@pytest.mark.parametrize("open_call", [False, True])
def test_what_stays_keeps_the_fields_that_we_do_not_know(open_call):
    items = transcript(101)
    items[0] = {"role": "developer", "content": "Be brief.", "cache_control": {"type": "x"}}
    for n, item in enumerate(items[2::2]):
        item["reasoning_content"] = f"Thought {n}."
    items = items[:-1] if open_call else [*items, {"role": "user", "content": "Go.", "name": "a"}]
    smaller = gptcompact.compact(items, 4_000)
    if open_call:
        assert "no result" in smaller.pop()["content"]
    assert smaller[0] == items[0] and 3 <= len(smaller) < 20
    assert smaller[2:] == items[2 - len(smaller) :]


def test_a_budget_must_be_a_number():
    with pytest.raises(gptcompact.Failure, match="'8k'"):
        gptcompact.compact([], "8k")


def test_the_callers_model_writes_the_notes_on_its_own_messages():
    items, asked = transcript(100), []

    def ask(messages):
        asked.append(messages)
        return f"## Chapter\nPens were read.\n## Rules\nkeep: {RULE}"

    record = gptcompact.compact(items, 2_000, ask=ask)[1]["content"]
    assert [messages[:-1] for messages in asked] == [items]
    assert f"- Rule: {RULE}" in record and "- Chapter: Pens were read." in record


@pytest.mark.parametrize("ask", [lambda _: 1 / 0, lambda _: "", lambda _: None])
def test_rules_stand_in_when_the_callers_model_fails(ask):
    with pytest.warns(UserWarning, match="rules stand in"):
        assert gptcompact.compact(transcript(100), 2_000, ask=ask) == gptcompact.compact(
            transcript(100), 2_000
        )
