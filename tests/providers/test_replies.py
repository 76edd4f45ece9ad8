"""How a reply ends, what it may cost, and what in it is thought."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact import Chat, LimitReached
from gptcompact.events import Notice, ReasoningDelta, TextDelta
from gptcompact.messages import Message
from gptcompact.providers import Overflow, ProviderError, http_client
from gptcompact.providers.apis.think_tags import ThinkTags
from tests.support.bench import HELLO, chunk, each_api
from tests.support.product import prose
from tests.support.server import Reply, call, error

CLAUDE = "anthropic/claude-sonnet-5-6"


def test_an_unknown_finish_is_no_success_and_runs_no_call(server):
    events = []
    server.queue(Reply("Half", [("read", {"path": "x"})], finish="RECITATION"))
    with Chat("m", base_url=server.url, on_event=events.append) as chat:
        with pytest.raises(LimitReached):
            chat.ask("Hi")
        chat.ask("Again")
    assert any("RECITATION" in event.text for event in events if isinstance(event, Notice))
    assert "Half" in server.requests[-1].text and "tool_calls" not in str(
        server.requests[-1].messages
    )


def test_a_garbled_call_is_billed_and_asked_for_again(bench):
    garbled = Reply(finish="function_call_filter: MALFORMED_FUNCTION_CALL")
    assert (
        bench.ask(bench.connect("gemini/gemini-flash-latest"), garbled, "Whole").message.content
        == "Whole"
    )
    assert bench.bills[0].cost > 0


def test_null_means_no_arguments(bench):
    assert (
        bench.ask(bench.connect(), Reply(calls=[("f", "null")])).message.calls[0].arguments == "{}"
    )


@each_api
@pytest.mark.parametrize("kind", ["text", "reasoning", "calls"])
def test_a_reply_that_passes_its_cap_is_stopped_and_kept(bench, api, kind):
    long = "word " * 2000
    reply = Reply(**{kind: [("shell", long)] if kind == "calls" else long}, finish=None)
    response = bench.ask(bench.connect(api=api, max_reply=100), reply)
    assert (response.finish, bench.server.count) == ("length", 1)
    assert 800 < response.characters_written < 900
    assert response.message.content == long[: response.characters_written] * (kind == "text")


@pytest.mark.parametrize(("wrote", "finish"), [(29, "stop"), (30, "length")])
def test_a_completed_response_that_fills_its_cap_was_cut(bench, wrote, finish):
    reply = Reply("Half", usage={"input_tokens": 9, "output_tokens": wrote})
    assert bench.ask(bench.connect(api="responses", max_reply=30), reply).finish == finish


def test_a_reply_at_the_users_cap_is_not_continued(server):
    server.respond = lambda _: Reply("Half", finish="length")
    with (
        Chat("ollama/m", base_url=server.url, max_reply=5) as chat,
        pytest.raises(LimitReached, match="--max-reply"),
    ):
        chat.ask("Hi")
    assert server.count == 1


def test_a_stream_that_says_nothing_for_ever_is_ended(bench, monkeypatch):
    monkeypatch.setattr(http_client, "MOST_RESPONSE_BYTES", 1000)
    bench.server.respond = lambda _: Reply(chunks=[b": ping\n\n"] * 200 + [chunk("stop")])
    with pytest.raises(ProviderError, match="had no end"):
        bench.ask(bench.connect())


def test_a_hosted_model_gets_a_cap_that_fits_its_window(bench):
    model, bench.server.window = bench.connect("groq/openai/gpt-oss-120b"), 131_072
    bench.limits(model)
    bench.ask(model)
    assert bench.last.max_tokens == 32_000
    bench.ask(model, messages=[Message("user", "word " * 88_000)])
    assert 16_000 < bench.last.max_tokens <= 131_072 - bench.last.tokens


AFFORD = "This needs more credits, or fewer max_tokens. You can only afford 3919."
TOTAL = (
    "The maximum context length is 8192 tokens. You requested 33000 tokens (1000 in the messages"
)


@pytest.mark.parametrize(
    ("refusal", "caps"),
    [
        (error(402, AFFORD), [3919, 32_000]),
        (error(413, "Request too large (TPM): Limit 8000, Requested 33000"), [7000, 32_000]),
        (error(400, TOTAL), [7192, 32_000]),
        (error(400, "maximum context length is 8192. You requested 32000 output"), [1024, 32_000]),
        (error(400, "`max_completion_tokens` must be at most `8192`"), [8192, 8192]),
    ],
)
def test_a_refused_cap_is_lowered(bench, refusal, caps):
    model = bench.connect("groq/m")
    bench.ask(model, refusal)
    bench.ask(model)
    assert [request.max_tokens for request in bench.server.requests] == [32_000, *caps]


def test_the_affordable_cap_is_tried_once(bench):
    with pytest.raises(ProviderError, match="Add credit"):
        bench.ask(bench.connect("groq/m"), error(402, AFFORD), error(402, AFFORD.replace("3", "2")))


def test_a_request_that_is_too_large_without_its_cap_must_shrink(bench):
    with pytest.raises(Overflow) as caught:
        refusal = error(413, "Request too large (TPM): Limit 8000, Requested 41000")
        bench.ask(bench.connect("groq/m"), refusal)
    assert (caught.value.limit, caught.value.size) == (8000, 9000)


@pytest.mark.parametrize(
    ("fields", "cost"),
    [
        ({"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, 0.6),
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost_in_usd_ticks": 5 * 10**9}, 0.5),
    ],
)
def test_the_whole_bill_counts(bench, fields, cost):
    reply = Reply("Hi", usage={"prompt_tokens": 9, "completion_tokens": 1} | fields)
    assert bench.ask(bench.connect(), reply).usage.cost == pytest.approx(cost)


def test_a_reply_cannot_take_more_than_max_cost_leaves(server):
    server.queue(Reply("word " * 100_000, piece=1000))
    with Chat(CLAUDE, base_url=server.url, max_cost=0.05) as chat, pytest.raises(LimitReached):
        chat.ask("Hi")
    assert 4000 < server.requests[0].max_tokens < 5000


def test_an_equal_count_is_believed_for_an_equal_request(server):
    server.respond = lambda _: Reply("Hi", usage={"prompt_tokens": 1500, "completion_tokens": 1})
    with Chat("gpt-6.2-sol", base_url=server.url) as chat:
        chat.ask(prose(1, 500))
        chat.command("/retry")
    assert chat.result.usage["input"] == 1500


def test_a_count_that_falls_is_still_the_bill(server):
    server.queue(Reply("One", usage=2600), Reply("Two", usage=2500))
    with Chat("gpt-6.2-sol", base_url=server.url) as chat:
        chat.ask(prose(1, 500))
        assert chat.ask("More").usage["input"] == 2500


@given(
    st.sampled_from(["", "\n"]),
    st.sampled_from(["think", "thought"]),
    st.text("ab</ ", max_size=9),
    st.sampled_from(["", "Hi", "<think>x</think>"]),
    st.integers(1, 9),
)
def test_leading_tags_hold_thoughts_however_they_are_cut(lead, tag, thought, answer, size):
    said, thoughts = [], []
    tags, text = (
        ThinkTags(said.append, thoughts.append),
        f"{lead}<{tag}>{thought}</{tag}>\n{answer}",
    )
    for at in range(0, len(text), size):
        tags.feed(text[at : at + size])
    tags.end(whole=True)
    assert ("".join(thoughts), "".join(said)) == (thought, answer)


@pytest.mark.parametrize(
    ("text", "finish", "answer", "thought"),
    [
        ("<think>Hm</think>\n\nHi", "stop", "Hi", "Hm"),
        ("Use <think>Hm</think>", "stop", "Use <think>Hm</think>", ""),
        ("<th", "stop", "<th", ""),
        ("<think> is a tag", "stop", "<think> is a tag", " is a tag"),
        ("<think>Hm", "length", "", "Hm"),
    ],
)
def test_thoughts_in_the_text_are_not_the_answer(bench, text, finish, answer, thought):
    reply = bench.ask(bench.connect(), Reply(text, finish=finish, piece=2)).message
    assert reply.content == "".join(event.text for event in bench.seen(TextDelta)) == answer
    assert "".join(event.text for event in bench.seen(ReasoningDelta)) == thought


def test_mistral_gets_its_thinking_back(bench):
    content = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]
    content.append({"type": "text", "text": "Hi"})
    model = bench.connect("mistral/m")
    reply = bench.ask(model, Reply(chunks=[chunk("stop", content=content)])).message
    bench.ask(model, call("shell"), messages=[*HELLO, reply, *HELLO])
    assert bench.last.body["messages"][1]["content"] == content
