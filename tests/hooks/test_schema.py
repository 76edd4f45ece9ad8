"""`--schema`: one JSON value that fits, or an exit code that is not 0."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gptcompact import Chat, Failure, LimitReached, UsageFailure
from gptcompact.hooks.schema import MOST_RETRIES
from gptcompact.hooks.validation import Schema
from tests.support import product
from tests.support.server import Reply, Server, call

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "founded": {"type": "integer"}},
    "required": ["city", "founded"],
}
FLAG = ("--schema", json.dumps(CITY))
GOOD, VALUE = '{"city": "Zürich", "founded": -15}', {"city": "Zürich", "founded": -15}


def ask(server, schema=CITY, **more):
    with Chat(server.model, base_url=server.url, **more) as chat:
        return chat.ask("Which city?", schema=schema)


def times_shown(request):
    return sum('"required":["city","founded"]' in m["content"] for m in request.messages)


def test_a_pipeline_gets_the_value_alone_after_a_tool_step_and_a_retry(server):
    Path("city.txt").write_text("Zürich")
    look = Reply("Let me look.", [("read", {"path": "city.txt"})])
    server.queue(look, '{"city": "Zürich"}', f"Here it is:\n```json\n{GOOD}\n```\nEnjoy.")
    with product.start(server, "-n", *FLAG, "Which city?") as running:
        reader = [product.COMMAND[0], "-m", "json.tool", "--compact"]
        read = subprocess.run(reader, stdin=running.stdout, capture_output=True, check=True)
        errors = running.stderr.read()
    assert running.returncode == 0 and json.loads(read.stdout) == VALUE
    assert "Let me look." in errors and "'founded' is a required property" in errors
    assert "'founded' is a required property" in server.requests[-1].messages[-1]["content"]
    assert [times_shown(request) for request in server.requests] == [1, 1, 1]


def test_retries_are_bounded_and_stdout_stays_empty(server):
    done = product.chat(server, "-n", *FLAG, "Which city?", expect=3)
    assert not done.out and "does not fit the schema after 3 retries" in done.err
    assert server.count == 1 + MOST_RETRIES


def test_a_script_prints_only_its_last_value_and_nothing_if_it_fails(server):
    server.queue('{"city": "Bern", "founded": 1191}', GOOD, GOOD)
    done = product.script(server, ["One?", "/status", "Two?"], *FLAG)
    assert done.out == GOOD + "\n" and "Bern" in done.err
    assert not product.script(server, ["Three?", "Four?"], *FLAG, expect=3).out
    assert not product.script(server, ["/status"], *FLAG, expect=2).out


def test_json_events_end_with_the_value(server):
    server.queue(GOOD)
    result = product.chat(server, "--json", *FLAG, "Which city?").events[-1]
    assert (result["status"], result["text"], result["data"]) == ("done", GOOD, VALUE)


def test_complete_carries_the_value(server):
    server.queue(call("complete", summary="Found it."), call("complete", summary=GOOD))
    result = ask(server, until_complete=True)
    assert (result.status, result.data) == ("completed", VALUE)


def test_the_schema_outlives_compactions_within_the_turn():
    steps = iter(range(14))

    def respond(request):
        assert times_shown(request) == 1
        if (step := next(steps, None)) is None:
            return GOOD
        Path(f"{step}.txt").write_text(product.prose(step, 500))
        return call("read", path=f"{step}.txt")

    with Server(6000, respond=respond) as server:
        result = ask(server, strategy="rules")
    assert result.compactions >= 2 and result.data == VALUE and not server.violations


def test_a_schema_holds_for_one_ask(server):
    server.queue(GOOD, "Prose.")
    with Chat(server.model, base_url=server.url) as chat:
        assert chat.ask("Which city?", schema=CITY).data == VALUE
        after = chat.ask("Why?")
    assert (after.text, after.data) == ("Prose.", None)


def test_a_reference_to_an_address_is_never_fetched(server):
    server.pages["/city.json"] = CITY
    remote = {"$ref": f"{server.root}/city.json"}
    with pytest.raises(UsageFailure, match="never read"):
        ask(server, {"items": remote})
    with pytest.raises(Failure, match="could not be applied"):  # Only validation meets this one.
        Schema({"$ref": "#/unknown", "unknown": remote}).fitting_json(GOOD)
    assert "/city.json" not in server.gets and not server.count


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "text"}, r"At \$.type"),
        ({"$schema": 7}, "not valid"),
        ({"pattern": "("}, "regex"),
        ({"properties": {"a": {"$ref": "#/$defs/missing"}}}, "not in it"),
        ({"enum": list(range(50_000))}, "larger window"),
        ([CITY], "is an object"),
    ],
)
def test_a_wrong_schema_costs_no_request(server, schema, said):
    with pytest.raises(UsageFailure, match=said):
        ask(server, schema)
    assert not server.count


def test_a_schema_that_cannot_be_applied_passes_nothing(server):
    server.queue(GOOD)
    with pytest.raises(Failure, match="could not be applied"):
        ask(server, {"$ref": "#"})


def test_retries_count_as_steps(server):
    with pytest.raises(LimitReached, match="2 steps"):
        ask(server, max_steps=2)


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        ({}, "NaN"),
        ({}, "[1e999]"),
        ({}, "1 2"),
        ({}, ""),
        ({}, "[" * 100_000),
        ({}, "```json\n1\n```\nor\n```json\n2\n```"),
        ({"format": "date"}, '"tomorrow"'),
        ({"items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}, '["1"]'),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [False]}, "[1]"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_does_not_fit(schema, answer):
    with pytest.raises(ValueError, match=r"not one JSON value|At \$"):
        Schema(schema).fitting_json(answer)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.just("a\n```json\n1\n```\nb"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(max_examples=40)
@given(values, st.sampled_from(["{}", "```\n{}\n```", "So:\r\n```JSON\r\n{}\r\n```\r\n"]))
def test_any_value_comes_through_whole_on_one_line(value, frame):
    line = Schema({}).fitting_json(frame.format(json.dumps(value, indent=1)))
    assert json.loads(line) == value and "\n" not in line
