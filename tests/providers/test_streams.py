"""From a stream, however a server cuts or garbles it, to one reply."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gptcompact.events import ReasoningDelta, Retry, TextDelta
from gptcompact.messages import Message, Usage
from gptcompact.providers import Request, wire
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.faults import Fault
from gptcompact.providers.presets import OTHER, Dialect
from tests.support import claude, server
from tests.support.bench import (
    HELLO,
    TOOLS,
    chunk,
    each_api,
    step,
)
from tests.support.server import Reply, call


def made(response):
    return [(c.name, json.loads(c.arguments)) for c in response.message.calls]


@each_api
@settings(max_examples=40)
@given(
    text=st.text(max_size=30),
    thought=st.text(max_size=30),
    arguments=st.lists(st.dictionaries(st.text(), st.text(), max_size=2), max_size=3),
    piece=st.integers(1, 20),
)
def test_a_reply_arrives_whole_however_it_is_cut(bench, api, text, thought, arguments, piece):
    bench.events.clear()
    calls = [("shell", each) for each in arguments]
    response = bench.ask(bench.connect(api=api), Reply(text, calls, thought, piece=piece))
    assert (response.message.content, made(response), response.finish) == (text, calls, "stop")
    assert "".join(event.text for event in bench.seen(TextDelta)) == text
    assert "".join(event.text for event in bench.seen(ReasoningDelta)) == thought


@each_api
@pytest.mark.parametrize(("sent", "finish"), [("length", "length"), ("content_filter", "filtered")])
def test_a_cut_reply_says_why(bench, api, sent, finish):
    assert bench.ask(bench.connect(api=api), Reply("Half", finish=sent)).finish == finish


def fragment(arguments, name=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


A, B = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment(A, "f", id=""), fragment(B, "f", id="")],
        [fragment(A, "f", id="a", index=0), fragment(B, "f", id="b", index=0)],
        [fragment(A, "f", id="a", index=0), fragment(B, "f", id="a", index=0)],
        [fragment(A, "f", id="a", index=0), fragment(B, "f", id="a", index=1)],
        [fragment({"n": 1}, "f", index=0), fragment({"n": 2}, "f", index=1)],
        [fragment("", "f", id="a"), fragment(A), fragment("", "f", id="b"), fragment(B)],
        [fragment(part, "f", index=at) for at, s in enumerate([A, B]) for part in (s[:3], s[3:])],
        [fragment("", "f", index=at) for at in (0, 1)]
        + [fragment(B, index=1), fragment(A, index=0)],
    ],
)
def test_parallel_calls_are_told_apart_in_every_dialect(bench, fragments):
    events = [*(chunk(tool_calls=[each]) for each in fragments), chunk("stop")]
    response = bench.ask(bench.connect(), Reply(chunks=events), messages=[*HELLO, *step("b")])
    assert made(response) == [("f", {"n": 1}), ("f", {"n": 2})]
    assert len({call.id for call in response.message.calls} - {"", "b"}) == 2


@pytest.mark.parametrize(
    "events",
    [
        [chunk(content="Hi \ud83d"), chunk("stop", content="\ude00")],
        [chunk("stop", content=[{"thinking": [{"text": "Hm"}]}, {"text": "Hi 😀"}])],
        [
            b": ping\r\n\r\n",
            b"data:%s\r\n\r\n" % json.dumps(chunk("stop", content="Hi 😀")).encode(),
        ],
        [
            b'data: {"choices": [{"delta": {"content": "Hi \xf0\x9f',
            b'\x98\x80"}}]}\n\n',
            chunk("eos"),
        ],
    ],
)
def test_text_in_odd_forms_is_read(bench, events):
    assert bench.ask(bench.connect(), Reply(chunks=events)).message.content == "Hi 😀"


def test_a_server_that_does_not_stream_is_understood(bench):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    assert bench.ask(bench.connect(), Reply(body=whole)).message.content == "Hi"
    whole = {"status": "completed", "output": [{"type": "message", "content": [{"text": "Hi"}]}]}
    assert bench.ask(bench.connect(api="responses"), Reply(body=whole)).message.content == "Hi"


COUNTS = {"prompt_tokens": 100, "completion_tokens": 5}


@pytest.mark.parametrize(
    ("fields", "usage"),
    [
        ({}, None),
        ({"usage": "many"}, None),
        ({"usage": COUNTS | {"prompt_tokens": "100"}}, None),
        ({"usage": COUNTS | {"prompt_tokens": -1}}, None),
        ({"x_groq": {"usage": COUNTS}}, Usage(100, 0, 5)),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 64}}, Usage(100, 64, 5)),
        ({"usage": COUNTS | {"total_tokens": 150}}, Usage(100, 0, 50)),
        ({"usage": COUNTS | {"cost": 0.25}}, Usage(100, 0, 5, 0.25)),
    ],
)
def test_usage_is_read_in_every_dialect(bench, fields, usage):
    assert bench.ask(bench.connect(), Reply(chunks=[chunk("stop") | fields])).usage == usage


def test_cache_reads_and_writes_are_priced(bench):
    details = {"cached_tokens": 1000, "cache_write_tokens": 2000}
    usage = {"input_tokens": 4000, "output_tokens": 100, "input_tokens_details": details}
    model = bench.connect("openai/gpt-6.2-sol", "responses")
    cost = bench.ask(model, Reply("Hi", usage=usage)).usage.cost
    assert cost == pytest.approx((1000 * 2 + 1000 * 0.1 + 2000 * 2.5 + 100 * 10) / 1e6)
    assert bench.connect("ollama/deepseek-r1:8b").price(Usage(1000)) is None


@each_api
def test_the_connection_is_kept_between_steps(bench, api):
    model = bench.connect(api=api)
    for _ in range(20):
        bench.ask(model, call("shell"))
    assert bench.server.connections < 5  # A very busy machine may lose one.


def test_a_server_that_lingers_after_the_end_is_not_waited_for(bench):
    ending = b"data: %s\n\ndata: [DONE]\n\n" % json.dumps(chunk("stop", content="Hi")).encode()
    assert bench.ask(bench.connect(), Reply(chunks=[ending], gap=3600)).message.content == "Hi"


@each_api
@pytest.mark.parametrize("kind", [KeyboardInterrupt, OSError, UnicodeError])
def test_a_listener_cancels_by_raising(bench, api, kind):
    def cancel(_):
        raise kind

    model = bench.connect(api=api)
    bench.server.queue(Reply("A long reply. " * 1000, gap=0.001))
    with pytest.raises(kind):
        model.ask(Request(HELLO), cancel)
    assert bench.ask(model, "Next").message.content == "Next"
    assert not bench.seen(Retry)


def test_threads_share_a_model(bench):
    def echo(text):
        return model.ask(Request([Message("user", text)]), lambda _: None).message.content

    model, texts = bench.connect(""), [f"Question {number} " * 9 for number in range(16)]
    bench.server.respond = lambda request: request.text
    with ThreadPoolExecutor(4) as pool:
        pool.submit(model.warm)
        assert list(pool.map(echo, texts)) == texts


WORDS = [
    *("type", "id", "index", "function", "name", "arguments", "text", "summary", "thinking"),
    *("content", "tool_calls", "reasoning", "reasoning_details", "extra_content", "signature"),
    *("message", "function_call", "call_id", "encrypted_content", "phase", "output", "usage"),
    *("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens", "cost", "code"),
    *("input", "partial_json", "delta", "stop_reason"),
]
words = st.sampled_from(WORDS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words | st.sampled_from(["", "{}", "\ud83d", 0.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=5),
    max_leaves=12,
)
things = st.dictionaries(words, values, max_size=4)
items = st.builds(
    lambda kind, rest: rest | {"type": kind},
    st.sampled_from(["message", "reasoning", "function_call"]),
    things,
)
blocks = st.builds(
    lambda kind, rest: rest | {"type": kind},
    st.sampled_from(["text", "thinking", "tool_use"]),
    things,
)
fragments = st.builds(lambda function, rest: rest | {"function": function}, things, things)
noise = {
    "chat": st.one_of(
        things.map(lambda delta: chunk(**delta)),
        fragments.map(lambda each: chunk(tool_calls=[each], reasoning_details=[each])),
        st.fixed_dictionaries({"choices": values, "usage": values}),
    ),
    "responses": st.one_of(
        items.map(lambda item: {"type": "response.output_item.done", "item": item}),
        values.map(lambda value: {"type": "response.output_text.delta", "delta": value}),
        values.map(lambda value: {"type": "response.completed", "response": value}),
    ),
    "messages": st.one_of(
        blocks.map(lambda block: {"type": "content_block_start", "content_block": block}),
        things.map(lambda delta: {"type": "content_block_delta", "delta": delta}),
        things.map(lambda rest: rest | {"type": "message_delta"}),
        st.lists(blocks, max_size=3).map(lambda content: {"type": "message", "content": content}),
    ),
}


@each_api
@given(st.data())
def test_any_events_give_a_fault_or_a_reply_that_can_be_sent_back(api, data):
    endpoint = Endpoint(OTHER, "http://host", "m", api)
    reader = endpoint.wire.reader(lambda event: event.text + "", Dialect())
    with suppress(Fault):
        for event in data.draw(st.lists(noise[api] | things, max_size=4)):
            reader.feed(event)
    reply = reader.message("host", "m", ())
    assert len({call.id for call in reply.calls} - {""}) == len(reply.calls)
    body = wire.Encoder().encode(wire.Attempt(Request([*HELLO, reply], TOOLS), endpoint, Dialect()))
    faults = set(server.faults(server.Request(endpoint.request_url, {}, body.data)))
    assert faults <= {claude.VOID}  # The noise signs nothing rightly.
