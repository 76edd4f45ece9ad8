"""Overflow, retries and refusals, in each provider's words."""

import socket
from dataclasses import replace

import pytest

from gptcompact.events import Notice, Retry
from gptcompact.messages import Message
from gptcompact.providers import Overflow, ProviderError
from tests.support.bench import (
    HELLO,
    PICTURE,
    chunk,
    each_api,
    step,
)
from tests.support.server import Reply, call, error

LONGEST = "This model's maximum context length is 8192 tokens. However,"
GEMINI = "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."
TOO_LONG = "prompt is too long: 9000 tokens > 8192 maximum"


@pytest.mark.parametrize(
    ("reply", "limit", "size"),
    [
        (error(400, f"{LONGEST} your messages resulted in 9000 tokens."), 8192, 9000),
        (error(400, f"{LONGEST} you requested about 9,000 tokens", code=400), 8192, 9000),
        (error(400, f"{LONGEST} you requested 9500 tokens (9000 in the messages, 500"), 8192, 9000),
        (error(400, f"{LONGEST} your prompt contains at least 8193 input tokens"), 8192, None),
        (error(400, "Your input exceeds the context window of this model."), None, None),
        (error(400, "No", metadata={"error_type": "context_length_exceeded"}), None, None),
        (error(400, "Provider returned error", metadata={"raw": TOO_LONG}), 8192, 9000),
        (error(400, TOO_LONG), 8192, 9000),
        (error(400, "and `max_tokens` exceed context limit: 8000 + 1000 > 8192"), 8192, 8000),
        (Reply(status=400, body=[{"error": {"message": GEMINI}}]), 8192, 9000),
        (error(400, "Please reduce the length of the messages or completion."), None, None),
        (
            error(
                400,
                "Prompt contains 9000 tokens and 0 draft tokens,"
                " too large for model with 8192 maximum context length",
            ),
            8192,
            9000,
        ),
        (
            error(400, type="exceed_context_size_error", n_ctx=8192, n_prompt_tokens=9000),
            8192,
            9000,
        ),
        (
            error(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
            8192,
            9000,
        ),
        (Reply(status=400, body={"error": "with context length of only 8192 tokens"}), 8192, None),
        (error(400, "Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)"), 8192, 9000),
        (Reply(status=400, body=b"the prompt is greater than the context length"), None, None),
        (error(500, "prompt is longer than the context length"), None, None),
        (error(400, "exceeds the model's maximum context length (8192 tokens)"), 8192, None),
        (Reply(body={"error": {"message": TOO_LONG}}), 8192, 9000),
        (error(400, "Input Tokens Exceeded: Number of input tokens exceeds maximum"), None, None),
        (error(400, "The limit for this model is 8192", error_type="TOO_MANY_TOKENS"), 8192, None),
        (error(400, "prompt too long; exceeded max context length by 808 tokens"), None, None),
        (error(400, "The messages are too long.", type="too_many_prompt_tokens"), None, None),
        (error(400, "invalid params, context window exceeds limit (2013)"), None, None),
        (error(400, "prompt token count of 9000 exceeds the limit of 8192"), 8192, 9000),
    ],
)
def test_overflow_is_known_in_any_wording(bench, reply, limit, size):
    with pytest.raises(Overflow) as caught:
        bench.ask(bench.connect(), reply, max_tokens=100)
    assert (caught.value.limit, caught.value.size, caught.value.is_window) == (limit, size, True)
    assert bench.server.count == 1


@each_api
def test_a_real_overflow_and_one_inside_a_stream(bench, api):
    model = bench.connect(api=api)
    with pytest.raises(Overflow) as caught:
        bench.ask(model, messages=[Message("user", "word " * 9000)])
    assert (caught.value.limit, caught.value.size) == (8000, bench.last.tokens)
    with pytest.raises(Overflow):
        bench.ask(model, Reply("Void", stream_error={"code": "context_length_exceeded"}))
    assert isinstance(bench.events[-1], Retry)


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_larger_than_a_minutes_tokens_must_shrink(bench, status):
    text = "Request too large for m on tokens per min (TPM): Limit 8000, Requested 9000."
    with pytest.raises(Overflow) as caught:
        bench.ask(bench.connect(), error(status, text, code="rate_limit_exceeded"))
    assert (caught.value.limit, caught.value.size, caught.value.is_window) == (8000, 9000, False)


@each_api
@pytest.mark.parametrize(
    "reply",
    [
        error(429, "Rate limit reached (TPM): Limit 8000, Used 7000, Requested 2000."),
        error(429, "Too many tokens. Reduce the length of the prompt, or wait."),
        error(402, retry_after=1),
        error(408),
        error(529, "Overloaded"),
        error(400, code="tool_use_failed"),
        Reply(status=502, body=b"<html>", headers={"Content-Type": "text/html"}),
        Reply("Void", drop=True),
        Reply("Void", finish=None),
        Reply("Void", stream_error={"code": "server_error", "message": "Oops"}),
        Reply(chunks=[{"type": "error", "code": "rate_limit_exceeded", "message": "Wait"}]),
        Reply(chunks=[chunk(content="Void"), b"data: [DONE]\n\n"]),
        Reply(chunks=[chunk("insufficient_system_resource")]),
        Reply(chunks=[chunk("stop") | {"x_groq": {"error": "over capacity"}}]),
        Reply(chunks=[b"data: {not json\n\n"]),
        Reply(chunks=[b"data: " + b"[" * 100_000 + b"\n\n"]),
        Reply(body={"error": "Busy"}),
    ],
)
def test_a_passing_failure_is_retried(bench, api, reply):
    assert bench.ask(bench.connect(api=api), reply, "Whole").message.content == "Whole"
    assert [retry.delay for retry in bench.seen(Retry)] == bench.waits
    assert len(bench.waits) == 1


def test_a_finished_reply_survives_losing_its_usage(bench):
    response = bench.ask(bench.connect(), Reply(chunks=[chunk("stop", content="Hi")], drop=True))
    assert (response.message.content, response.usage, bench.waits) == ("Hi", None, [])


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (error(429, type="insufficient_quota"), "Add credit"),
        (error(429, code="project_spend_limit_exceeded"), "Add credit"),
        (error(402), "Add credit"),
        (error(429, retry_after=86400), "Try again in 86,400 s"),
        (error(404, "No such\nmodel"), r"No such model \(HTTP 404\)\. Check the model's name"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "Add credit"),
        (error(400, "You have reached your specified workspace API usage limits."), "Add credit"),
        (error(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]), "day's"),
        (Reply(status=308, body=b"", headers={"Location": "/v2"}), "redirects to /v2"),
        (Reply(body=b"<html>", headers={"Content-Type": "text/html"}), "web page.*base URL"),
    ],
)
def test_a_lasting_failure_is_reported_at_once(bench, reply, text):
    with pytest.raises(ProviderError, match=text):
        bench.ask(bench.connect(), reply, tools=[])
    assert bench.server.count == 1


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "0"}, 0),
        ({"Retry-After": "7.5"}, 7.5),
        ({"Retry-After": "9", "Retry-After-Ms": "250"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "nan"}, pytest.approx(1, abs=0.21)),
    ],
)
def test_retry_after_is_obeyed(bench, headers, wait):
    bench.ask(bench.connect(), replace(error(429), headers=headers))
    assert bench.waits == [wait]


def test_a_wait_in_the_body_is_obeyed(bench):
    details = [{"violations": [{"quotaId": "TokensPerMinute"}]}, {"retryDelay": "48s"}]
    bench.ask(bench.connect(), Reply(status=429, body=[{"error": {"details": details}}]))
    assert bench.waits == [49]


@pytest.mark.parametrize(("status", "allowed", "made"), [(500, 10, 6), (429, 10, 10), (429, 2, 2)])
def test_retries_have_an_end(bench, status, allowed, made):
    bench.server.respond = lambda _: error(status)
    with pytest.raises(ProviderError, match="Try again later"):
        bench.ask(bench.connect(), attempts=allowed)
    assert bench.server.count == made


def test_a_refused_connection_fails_quickly(bench):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = bench.connect("ollama/x", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert bench.limits(model).source == "assumed"
        with pytest.raises(ProviderError, match=r"Cannot reach .*ollama serve"):
            bench.ask(model)
    assert sum(bench.waits) < 1


@pytest.mark.parametrize(
    ("status", "text", "sign", "notices"),
    [
        (400, "registry.ollama.ai/library/gemma3 does not support tools", b"tool_calls", 1),
        (404, "No endpoints found that support tool use.", b'"tools"', 1),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', b'"tools"', 1),
        (400, "Unrecognized request argument supplied: stream_options", b"stream_options", 0),
        (500, "image input is not supported", b"image_url", 1),
        (400, "'max_tokens' is not supported. Use 'max_completion_tokens'", b"max_tokens", 0),
        (400, "max_tokens is too large: 99. It supports at most 64", b"_tokens", 0),
        (400, "property 'reasoning_content' is unsupported", b"reasoning_content", 0),
        (400, "The block is bound to a different conversation", b"reasoning_content", 0),
        (
            400,
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9",
            b"call_1",
            0,
        ),
        (400, "System role not supported", b'"system"', 0),
    ],
)
def test_a_refusal_is_adapted_to_once(bench, status, text, sign, notices):
    model = bench.connect()
    reply = bench.ask(model, replace(call("shell"), reasoning="Hm")).message
    history = [Message("system", "Be brief"), Message("user", "See", images=(PICTURE,)), reply]
    bench.server.respond = lambda request: error(status, text) if sign in request.raw else "Fine"
    for _ in range(2):
        assert bench.ask(model, messages=history, max_tokens=99).message.content == "Fine"
    assert (bench.server.count, len(bench.seen(Notice)), bench.waits) == (4, notices, [])


def test_a_server_that_wants_reasoning_back_gets_it(bench):
    refusal = error(400, "The `reasoning_content` in thinking mode must be passed back to the API.")
    bench.ask(bench.connect(), refusal, messages=[*HELLO, *step("a")])
    assert bench.last.messages[1]["reasoning_content"] == ""


def test_adapting_comes_to_an_end(bench):
    bench.server.respond = lambda _: error(400, "Unsupported: max_tokens, stream_options, tools")
    with pytest.raises(ProviderError):
        bench.ask(bench.connect(), max_tokens=99)
    assert bench.server.count < 8
