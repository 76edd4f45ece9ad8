"""The Messages API: its cache, its signed thoughts, its usage and its stop reasons."""

from dataclasses import replace

import pytest

from gptcompact import Chat
from gptcompact.events import Notice
from gptcompact.log.reader import read_newest
from gptcompact.log.store import Store
from gptcompact.messages import Message, ToolSpec, Usage
from scripts import measure_cache
from tests.support.bench import HELLO, PICTURE, TOOLS, step
from tests.support.product import is_summary_request, prose
from tests.support.server import Reply, call, error

CLAUDE = "anthropic/claude-sonnet-5-6"
START = [Message("system", prose(1, 600)), Message("user", prose(2, 600))]


def thinking_step(bench, model, history, thought, calls=1, **options):
    reply = Reply("On it.", [("shell", {})] * calls, thought)
    made = bench.ask(model, reply, messages=history, cache_key="c", **options).message
    return [*history, made, *(Message("tool", "ok", call_id=each.id) for each in made.calls)]


def thoughts(request):
    return [m["reasoning_content"] for m in request.messages if "reasoning_content" in m]


def test_the_key_goes_in_anthropics_header_alone(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-123")
    bench.ask(bench.connect(CLAUDE))
    assert (bench.last.api, bench.last.headers["x-api-key"]) == ("messages", "key-123")
    assert "authorization" not in bench.last.headers
    assert bench.last.body["thinking"] == {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize("calls", [1, 15])
def test_each_step_reads_the_whole_last_request_from_the_cache(bench, calls):
    model, history = bench.connect(CLAUDE), START
    for thought in ("One", "Two", "Three"):
        history = thinking_step(bench, model, history, thought, calls)
    *_, before, last = bench.server.requests
    assert last.cached == before.cached + before.written == before.tokens - 1
    assert thoughts(last) == ["One", "Two"]


def test_a_request_that_nothing_extends_is_not_written_to_the_cache(bench):
    bench.ask(bench.connect(CLAUDE), messages=START)
    assert bench.last.written == 0


@pytest.mark.parametrize(("ttl", "price"), [("5m", 2.5), ("1h", 4)])
def test_reads_and_writes_are_counted_and_priced(bench, ttl, price):
    model = bench.connect(CLAUDE, options={"cache_control": {"type": "ephemeral", "ttl": ttl}})
    thinking_step(bench, model, START, "One")
    longer = [*START, Message("user", prose(3, 600))]
    usage, sent = bench.ask(model, "Hi", messages=longer, cache_key="c").usage, bench.last
    fresh = sent.tokens - sent.cached - sent.written
    cost = (fresh * 2 + sent.cached * 0.1 + sent.written * price + 10) / 1e6
    assert sent.cached > 0 and sent.written > 0
    assert usage == Usage(sent.tokens, sent.cached, 1, pytest.approx(cost))


MORE_TOOLS = [*TOOLS, ToolSpec("more", "Another.", {"type": "object"})]


@pytest.mark.parametrize("change", ["tools", "system", "result"])
def test_a_change_drops_only_the_thoughts_that_it_voids(bench, change):
    model, history = bench.connect(CLAUDE), START
    for thought in ("One", "Two"):
        history = thinking_step(bench, model, history, thought)
    tools = MORE_TOOLS if change == "tools" else TOOLS
    if at := {"system": -len(history), "result": -3}.get(change):
        history[at] = replace(history[at], content="Edited")
    history = thinking_step(bench, model, history, "Three", tools=tools)
    thinking_step(bench, bench.connect(CLAUDE), history, "Four", tools=tools)
    assert thoughts(bench.last) == ["One"] * (change == "result") + ["Three"]
    assert bench.server.count == 4


def test_after_a_refused_signature_new_thoughts_still_go_back(bench):
    model = bench.connect(CLAUDE)
    history = thinking_step(bench, model, START, "One")
    bench.server.queue(error(400, "The block is bound to a different conversation"))
    history = thinking_step(bench, model, history, "Two")
    thinking_step(bench, model, history, "Three")
    assert thoughts(bench.last) == ["Two"]


def whole(*content, reason="end_turn"):
    usage = {"input_tokens": 1000, "output_tokens": 0}
    body = {"type": "message", "content": list(content), "stop_reason": reason, "usage": usage}
    return Reply(body=body)


def text(words):
    return {"type": "text", "text": words}


def test_redacted_thoughts_go_back_in_their_place(bench):
    blocks = [text("One. "), {"type": "redacted_thinking", "data": "sealed"}, text("Two.")]
    model = bench.connect(CLAUDE)
    reply = bench.ask(model, whole(*blocks)).message
    bench.ask(model, messages=[*HELLO, reply, *HELLO])
    assert (reply.content, bench.last.body["messages"][1]["content"]) == ("One. Two.", blocks)


@pytest.mark.parametrize("rest", [[], [text("\n\n")]])
def test_a_thought_that_leads_to_nothing_is_not_sent_back(bench, rest):
    model = bench.connect(CLAUDE)
    thought = {"type": "redacted_thinking", "data": "sealed"}
    reply = bench.ask(model, whole(text("One."), thought, *rest)).message
    bench.ask(model, messages=[*HELLO, reply, *HELLO])
    assert bench.last.body["messages"][1]["content"] == [text("One.")]


def test_a_paused_reply_is_sent_back_and_goes_on(bench):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"q": "x"}}
    paused = whole(text("Looking. "), search, reason="pause_turn")
    response = bench.ask(bench.connect(CLAUDE), paused, whole(text("Found.")))
    assert (response.message.content, response.finish) == ("Looking. Found.", "stop")
    assert bench.last.body["messages"][-1]["content"] == [text("Looking. "), search]
    assert [usage.input for usage in bench.bills] == [1000]


@pytest.mark.parametrize(
    ("reason", "finish", "calls"),
    [
        ("stop_sequence", "stop", 1),
        ("max_tokens", "length", 1),
        ("model_context_window_exceeded", "length", 1),
        ("refusal", "filtered", 0),
    ],
)
def test_each_stop_reason_has_its_meaning(bench, reason, finish, calls):
    response = bench.ask(bench.connect(CLAUDE), replace(call("shell"), finish=reason))
    assert (response.finish, len(response.message.calls)) == (finish, calls)


def test_a_reply_that_broke_its_schema_is_discarded_and_billed(bench):
    broken = replace(call("shell"), finish="schema_enforcement_failed")
    assert bench.ask(bench.connect(CLAUDE), broken, "Hi").message == Message("assistant", "Hi")
    assert bench.bills[0].cost > 0


def test_an_image_stays_inside_its_result(bench):
    reply, result = step("a")
    bench.ask(bench.connect(CLAUDE), messages=[*HELLO, reply, replace(result, images=(PICTURE,))])
    assert (bench.last.messages[-1]["role"], bench.last.messages[-1]["images"]) == (
        "tool",
        [PICTURE],
    )


def test_an_older_model_thinks_on_a_budget_that_a_summary_keeps(bench):
    model = bench.connect("anthropic/claude-haiku-4-5-20251001", effort="medium")
    for cap in (None, 500):
        bench.ask(model, max_tokens=cap)
        assert bench.last.body["thinking"] == {"type": "enabled", "budget_tokens": 8000}
    bench.ask(bench.connect("anthropic/claude-sonnet-4-20250514"))
    assert "thinking" not in bench.last.body


def test_a_gateway_without_this_api_gets_chat_completions(bench):
    model = bench.connect(CLAUDE)
    bench.ask(model, error(404, "Not found."))
    assert (bench.last.api, model.choice.api, len(bench.seen(Notice))) == ("chat", "chat", 1)


def test_a_conversation_from_the_compatible_endpoint_goes_on(server):
    server.queue(call("read", path="x"), "One.", "Two.")
    for api in ("chat", "messages"):
        with Chat(CLAUDE, base_url=server.url, name="c", api=api) as chat:
            chat.ask("Go.")
    assert (server.requests[-1].api, "One." in server.requests[-1].text) == ("messages", True)


def test_a_compaction_marks_the_reasoning_that_it_keeps_as_stale(server, home):
    server.respond = lambda r: "Notes." if is_summary_request(r) else Reply("Yes.", reasoning="Hm")
    with Chat(CLAUDE, base_url=server.url, name="c") as chat:
        for number in range(12):
            chat.ask(prose(number, 300))
        chat.command("/compact")
    kept = [m.reasoning for m in read_newest(Store(home).folder("c")).messages if m.reasoning]
    assert kept and all(reasoning.stale for reasoning in kept)


def test_the_cache_holds_for_summaries_and_across_compactions(tmp_path):
    measured = measure_cache.run(tmp_path, steps=45, window=24_000)
    assert measured.result.compactions >= 2 and not measured.violations
    assert min(measured.summaries) > 0.75
    assert min(measured.after_compaction) > 0
