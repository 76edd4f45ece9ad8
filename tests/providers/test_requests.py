"""Whatever the history, the request is one that the strictest server takes."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gptcompact.messages import Message, Reasoning, ToolCall
from gptcompact.providers import Request, arrange, wire
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.presets import OTHER, Dialect
from tests.support import server
from tests.support.bench import (
    HELLO,
    PICTURE,
    TOOLS,
    chunk,
    each_api,
    step,
)
from tests.support.server import Reply, call

texts = st.sampled_from(["", " \n", "one", "zwei ü", "\ud83d", "<|endoftext|>", "\0"])
ids = st.sampled_from(["", "a", "b", "functions.shell:0", "x" * 70, "\ud83d", "abcdefghi"])
arguments = st.sampled_from(["", "{}", '{"a": 1}', '{"a": ', "[]", '{"a": NaN}', "[" * 5000])
calls = st.builds(ToolCall, ids, st.sampled_from(["shell", "", "a.b c"]), arguments)
outlines = st.sampled_from([None, "odd", {"items": [{"type": "reasoning"}, {"type": "message"}]}])
messages = st.builds(
    Message,
    role=st.sampled_from(["system", "user", "user", "assistant", "assistant", "tool", "tool"]),
    content=texts,
    calls=st.lists(calls, max_size=3).map(tuple),
    call_id=ids,
    kind=st.sampled_from(["said", "material", "note", "hint", "record"]),
    images=st.sampled_from([(), (), (PICTURE,)]),
    reasoning=st.none() | st.builds(Reasoning, st.just("host"), st.just("m"), outlines),
)
histories = st.lists(messages, max_size=12)
dialects = st.builds(
    Dialect,
    images=st.booleans(),
    short_ids=st.booleans(),
    system_role=st.booleans(),
    images_in_results=st.booleans(),
    left_out=st.frozensets(st.just(PICTURE)),
)


def sent(history, api="chat", tools=TOOLS, dialect=OTHER.dialect):
    endpoint = Endpoint(OTHER, "http://host", "m", api)
    attempt = wire.Attempt(Request(history, tools, cache_key="c"), endpoint, dialect)
    return server.Request(endpoint.request_url, {}, wire.Encoder().encode(attempt).data)


def outline(request):
    return [(message["role"], message["content"]) for message in request.messages]


@each_api
@settings(max_examples=200)
@given(histories, st.sampled_from([TOOLS, []]), dialects)
def test_any_history_is_well_formed(api, history, tools, dialect):
    assert list(server.faults(sent(history, api, tools, dialect))) == []


@given(histories, st.sampled_from([TOOLS, []]))
def test_no_text_is_lost(history, tools):
    marked = [replace(message, content=f"<{at}>") for at, message in enumerate(history)]
    found = re.findall(r"<(\d+)>", sent(marked, tools=tools).text)
    assert found == [str(at) for at in range(len(history))]


@each_api
@given(histories, histories, st.sampled_from([[Message("user", "Go")], step("z")]))
def test_appending_never_changes_what_was_sent(api, start, more, ending):
    before, after = sent(start + ending, api), sent(start + ending + more, api)
    *settled, last = before.messages
    assert after.messages[: len(settled)] == settled
    assert after.messages[len(settled)]["content"].startswith(last["content"])


@each_api
@given(histories, st.lists(st.integers(0, 12), max_size=6), dialects)
def test_what_was_encoded_before_makes_no_difference(api, history, lengths, dialect):
    encoder, endpoint = wire.Encoder(), Endpoint(OTHER, "http://host", "m", api)
    for length in [*sorted(lengths), *lengths]:
        attempt = wire.Attempt(Request(history[:length], TOOLS, cache_key="c"), endpoint, dialect)
        fresh = sent(history[:length], api, dialect=dialect)
        assert json.loads(encoder.encode(attempt).data) == fresh.body


def test_notes_join_a_result_but_the_user_gets_a_turn():
    history = [*HELLO, *step("a"), Message("user", "80% used", kind="hint")]
    assert outline(sent(history))[-1] == ("tool", "ok\n\n80% used")
    history += [Message("user", "Stop"), Message("user", "file", kind="material")]
    assert outline(sent(history))[-2:] == [("assistant", arrange.BRIDGE), ("user", "Stop\n\nfile")]


def test_without_tools_calls_become_text():
    assert outline(sent([*HELLO, *step("a")], tools=[]))[1:] == [
        ("assistant", "[Called shell with {}]"),
        ("user", "[Tool result]\nok"),
    ]


@each_api
def test_an_image_from_a_tool_reaches_the_model(api):
    reply, result = step("a")
    request = sent([*HELLO, reply, replace(result, images=(PICTURE,))], api)
    assert request.messages[-1]["images"] == [PICTURE]


def test_mistral_gets_its_own_dialect(bench):
    bench.ask(bench.connect("mistral/x"), messages=[*HELLO, *step("call_1")], max_tokens=9)
    assert re.fullmatch("[a-zA-Z0-9]{9}", bench.last.messages[-1]["tool_call_id"])
    assert bench.last.body.keys() == {"model", "stream", "messages", "tools", "max_tokens"}


def test_openrouter_caches_claude_and_cuts_nothing(bench):
    bench.ask(bench.connect("openrouter/anthropic/claude-x"), cache_key="my talk", max_tokens=9)
    body = bench.last.body
    assert body["cache_control"] == {"type": "ephemeral"}
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert re.fullmatch("[0-9a-f]{32}", body["session_id"])
    assert body["max_completion_tokens"] == 9


def answered(response, **changes):
    """The history after a reply with calls, as it would be read back from a log."""
    reply = response.message
    data = json.loads(json.dumps(reply.reasoning.data))
    reply = replace(reply, reasoning=replace(reply.reasoning, data=data, **changes))
    return [*HELLO, reply, *(Message("tool", "ok", call_id=made.id) for made in reply.calls)]


@each_api
def test_reasoning_goes_back_only_to_its_maker(bench, api):
    model = bench.connect(api=api)
    response = bench.ask(model, replace(call("shell"), reasoning="A private thought"))
    assert response.message.reasoning.tokens == 4
    history = answered(response, stale=api != "messages")  # Only Claude signs what came before.
    bench.ask(model, messages=history)
    assert b"A private thought" in bench.last.raw
    for other in ("another", "groq/test-model"):
        bench.ask(bench.connect(other, api), messages=history)
        assert b"A private thought" not in bench.last.raw


def test_responses_are_replayed_in_order_with_their_phases(bench):
    def said(text, phase):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "id": f"msg_{phase}", "phase": phase, "content": content}

    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    made = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "shell", "arguments": ""}
    output = [thought, said("One", "commentary"), made, said("Two", "final_answer"), thought]
    events = [{"type": "response.output_item.done", "item": item} for item in output]
    events.append({"type": "response.completed", "response": {"output": output}})
    model = bench.connect(api="responses")
    response = bench.ask(model, Reply(chunks=events))
    assert response.message.content == "One\n\nTwo"
    bench.ask(model, messages=answered(response))
    items = bench.last.body["input"][1:-1]
    assert [item["id"] for item in items] == ["rs_1", "msg_commentary", "fc_1", "msg_final_answer"]
    assert (items[0], items[1]["phase"]) == (thought, "commentary")
    assert bench.last.body["store"] is False


def test_deepseek_gets_reasoning_with_every_reply(bench):
    model = bench.connect("deepseek/x")
    reply = bench.ask(model, Reply("Hi", reasoning="Hm")).message
    bench.ask(model, messages=[*HELLO, reply, *HELLO, *step("a"), *HELLO])
    replies = [message for message in bench.last.messages if message["role"] == "assistant"]
    assert [message["reasoning_content"] for message in replies] == ["Hm", "", ""]


def test_gemini_gets_its_signatures_and_a_pass_for_foreign_calls(bench):
    signed = {"google": {"thought_signature": "signed"}}
    made = {"id": "", "function": {"name": "shell", "arguments": "{}"}}
    events = [chunk("stop", tool_calls=[made | {"extra_content": signed}, made])]
    model = bench.connect("gemini/x")
    history = answered(bench.ask(model, Reply(chunks=events)), stale=True)
    bench.ask(model, messages=history + step("foreign"))
    made = [c for message in bench.last.messages for c in message.get("tool_calls", ())]
    passed = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert [c.get("extra_content") for c in made] == [signed, None, passed]


@pytest.mark.parametrize(
    ("form", "survives"), [("anthropic-claude-v1", 0), ("google-gemini-v1", 1)]
)
def test_only_thoughts_bound_to_an_edited_context_are_dropped(bench, form, survives):
    block = {"type": "reasoning.text", "index": 0, "format": form}
    fragments = [{"text": "Let me "}, {"text": "see", "signature": None}, {"signature": "signed"}]
    events = [chunk(reasoning_details=[block | fragment]) for fragment in fragments]
    events.append(chunk("tool_calls", tool_calls=[{"function": {"name": "shell"}}]))
    model = bench.connect("openrouter/x")
    response = bench.ask(model, Reply(chunks=events))
    whole = [block | {"text": "Let me see", "signature": "signed"}]
    bench.ask(model, messages=answered(response))
    assert bench.last.messages[1]["reasoning_details"] == whole
    bench.ask(model, messages=answered(response, stale=True))
    assert bench.last.messages[1].get("reasoning_details", []) == whole * survives
