"""Effort, caps, options, headers and schemas: sent in each provider's form, and never dropped."""

import json
import stat

import pytest

from gptcompact import Chat
from gptcompact.config import ModelChoice, ProviderConfig, Settings, find_paths
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice
from gptcompact.messages import Message
from gptcompact.providers import ProviderError, key_names
from gptcompact.session.choice import choose_model, choose_summary_model
from tests.support.bench import each_api
from tests.support.product import configure
from tests.support.server import error

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("name", "api", "field", "value"),
    [
        ("m", "chat", "reasoning_effort", "high"),
        ("openrouter/m", "chat", "reasoning", {"effort": "high"}),
        ("m", "responses", "reasoning", {"effort": "high", "summary": "auto"}),
        ("anthropic/claude-opus-5-6", None, "output_config", {"effort": "high"}),
    ],
)
def test_effort_takes_each_providers_form(bench, name, api, field, value):
    bench.ask(bench.connect(name, api, effort="high"))
    assert bench.last.body[field] == value
    bench.ask(bench.connect(name, api, effort="default"))
    assert b"effort" not in bench.last.raw


def test_gemini_is_asked_for_thoughts_unless_it_gets_an_effort(bench):
    for effort in ("", "low"):
        bench.ask(bench.connect("gemini/m", effort=effort))
        assert (b"include_thoughts" in bench.last.raw) == (not effort)


def test_an_effort_that_would_be_ignored_is_announced(bench):
    bench.connect("anthropic/m", "chat", effort="low")
    assert "ignores an effort" in bench.seen(Notice)[0].text


@each_api
@pytest.mark.parametrize(
    ("controls", "text", "advice"),
    [
        ({"effort": "max"}, "'reasoning.effort' is not supported", "/effort default"),
        ({"options": {"temperature": 0.2}}, "`temperature` is not supported", "temperature=null"),
        ({"options": {"thinking": {"a": 1}}}, "thinking: unknown field", "thinking=null"),
    ],
)
def test_a_refused_setting_fails_with_the_way_out(bench, api, controls, text, advice):
    with pytest.raises(ProviderError, match=advice):
        bench.ask(bench.connect(api=api, **controls), error(400, text))
    assert bench.server.count == 1


def test_a_server_that_knows_no_reasoning_field_is_asked_without(bench):
    refusal = error(400, "Unknown parameter: 'reasoning'.")
    bench.server.respond = lambda request: refusal if "reasoning" in request.body else "Fine"
    assert bench.ask(bench.connect(api="responses")).message.content == "Fine"


def test_summaries_of_thought_are_dropped_where_refused(bench):
    refusal = error(400, "Verify your organization.", param="reasoning.summary")
    bench.ask(bench.connect(api="responses", effort="low"), refusal)
    assert bench.last.body["reasoning"] == {"effort": "low"}


def test_options_are_merged_over_the_providers_and_null_removes_a_field(bench):
    table = ProviderConfig(bench.server.url, options={"top_p": 1, "seed": 1, "text": {"a": 1}})
    options = {"seed": 2, "text": {"b": 2}, "reasoning": {"summary": "detailed"}, "store": None}
    settings = Settings(providers={"work": table})
    bench.ask(bench.connect("work/m", "responses", url="", settings=settings, options=options))
    body = bench.last.body
    assert (body["top_p"], body["seed"], body["text"]) == (1, 2, {"a": 1, "b": 2})
    assert body["reasoning"] == {"summary": "detailed"} and "store" not in body
    with pytest.raises(UsageFailure, match="messages cannot be set"):
        bench.connect(options={"messages": []})


@each_api
@pytest.mark.parametrize("controls", [{"max_reply": 50}, {"options": {"max_tokens": 50}}])
def test_the_users_cap_is_sent_but_a_summary_has_its_own(bench, api, controls):
    model = bench.connect(api=api, **controls)
    for cap, sent in ((None, 50), (900, 900)):
        bench.ask(model, max_tokens=cap)
        assert bench.last.max_tokens == sent


def with_headers(bench, headers, **settings):
    settings = Settings(
        providers={"work": ProviderConfig(bench.server.url, headers=headers)}, **settings
    )
    return bench.connect("work/m", url="", settings=settings), settings


def test_headers_take_variables_and_may_replace_the_key(bench, monkeypatch):
    headers = {"X-Team": "blue", "authorization": "Basic ${GATE}"}
    with pytest.raises(UsageFailure, match="set GATE"):
        with_headers(bench, headers)
    monkeypatch.setenv("GATE", "gate-secret")
    model, settings = with_headers(bench, headers)
    with pytest.raises(ProviderError, match=r"Bad \[key\]"):
        bench.ask(model, error(401, "Bad gate-secret"))
    sent = bench.last.headers
    assert (sent["x-team"], sent["authorization"]) == ("blue", "Basic gate-secret")
    assert "GATE" in key_names(settings)
    with pytest.raises(UsageFailure, match="holds a character"):
        with_headers(bench, {"X-Team": "one\r\nX-Other: two"})


def test_the_debug_file_has_both_sides_and_no_key(bench, monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_API_KEY", "my-own-secret")
    model, _ = with_headers(bench, {"X-Gate": "gate-secret"}, debug=True)
    asked = [Message("user", "Look", images=("data:image/png;base64," + "A" * 5000,))]
    bench.ask(model, error(500, "Oops my-own-secret gate-secret"), "Hello", messages=asked)
    [path] = find_paths().cache.glob("debug/*")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line.get("status") for line in lines] == [None, 500, None, 200]
    assert "Look" in str(lines[0]["body"]) and "Oops" in lines[1]["body"]
    assert "Hello" in lines[3]["body"]
    assert "secret" not in str(lines) and "AAAA" not in str(lines)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert str(path) in bench.seen(Notice)[0].text


def test_a_conversation_remembers_its_controls_until_they_are_cleared(server, home):
    def sent(**given):
        with Chat("test-model", base_url=server.url, name="c", **given) as chat:
            chat.ask("Hi")
        body = server.requests[-1].body
        return body.get("reasoning_effort"), body.get("max_tokens"), body.get("seed")

    configure(home, 'effort = "minimal"\n')
    assert sent() == ("minimal", None, None)
    assert sent(effort="low", max_reply=99, options={"seed": 7}) == sent() == ("low", 99, 7)
    cleared = sent(effort="default", max_reply=0, options={"seed": None})
    assert cleared == sent() == (None, None, None)


def test_effort_is_set_in_a_conversation_and_remembered(server):
    with Chat("test-model", base_url=server.url, name="c") as chat:
        chat.command("/effort HIGH")
        chat.ask("Hi")
        chat.command("/effort low")
        with pytest.raises(UsageFailure, match="not a level"):
            chat.command("/effort 3")
    with Chat(name="c") as chat:
        assert chat.command("/effort") == "Effort: low"
        chat.ask("Hi")
    assert [request.body["reasoning_effort"] for request in server.requests] == ["high", "low"]


def test_controls_follow_a_change_of_model_but_not_to_the_summary_model():
    stored = ModelChoice("groq/a", effort="low", max_reply=9, options={"seed": 1})
    moved = choose_model(ModelChoice("mistral/b"), stored, Settings())
    assert moved == ModelChoice("mistral/b", effort="low", max_reply=9, options={"seed": 1})
    settings = Settings(summary_model="b", effort="high")
    assert choose_summary_model(stored, settings) == ModelChoice("groq/b")


NAMED = {"name": "answer", "schema": SCHEMA, "strict": True}


@pytest.mark.parametrize(
    ("name", "api", "field", "value"),
    [
        ("m", "chat", "response_format", {"type": "json_schema", "json_schema": NAMED}),
        ("deepseek/m", "chat", "response_format", {"type": "json_object"}),
        ("m", "responses", "text", {"format": {"type": "json_schema", **NAMED}}),
        ("m", "messages", "output_config", {"format": {"type": "json_schema", "schema": SCHEMA}}),
    ],
)
def test_a_schema_takes_each_providers_form(bench, name, api, field, value):
    bench.ask(bench.connect(name, api), schema=SCHEMA)
    assert bench.last.body[field] == value


@each_api
@pytest.mark.parametrize("sign", [b'"strict":true', b"json_"])
def test_a_refused_schema_is_sent_loosely_or_not_at_all(bench, api, sign):
    bench.server.respond = lambda r: error(400, "Invalid schema") if sign in r.raw else "Fine"
    assert bench.ask(bench.connect(api=api), schema=SCHEMA).message.content == "Fine"
    assert (b"json_schema" in bench.last.raw) == (sign != b"json_")


def test_a_schema_that_would_block_tool_calls_is_left_out(bench):
    model = bench.connect("ollama/m")
    bench.ask(model, schema=SCHEMA)
    assert "response_format" not in bench.last.body
    bench.ask(model, schema=SCHEMA, tools=[])
    assert "response_format" in bench.last.body
