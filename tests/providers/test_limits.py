"""Finding a model's real window, and noticing when a server quietly reads less."""

import pytest

from gptcompact.events import Notice, Progress
from gptcompact.messages import Message, Usage
from gptcompact.providers import Limits, Overflow, discovery
from tests.support.server import Reply, error

LONG = [Message("user", "Here is another sentence, of ordinary length. " * 600)]


def listing(**fields):
    return {"data": [{"id": "other", "context_length": 1}, {"id": "m", **fields}]}


def test_a_stated_window_costs_no_request(bench):
    assert bench.limits(bench.connect(window=5000)) == Limits(5000, 5000, "flag")
    assert not bench.server.gets


def test_a_plain_server_is_asked_once(bench):
    model = bench.connect()
    assert bench.limits(model) == bench.limits(model) == Limits(8000, 8000, "server")
    assert (model.is_local, model.single_slot, model.price(Usage())) == (True, False, None)
    assert bench.server.gets == ["/v1/models"]


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("gpt-6.2-sol", Limits(1_050_000, 922_000, "catalogue")),
        ("gpt-5.4-mini", Limits(400_000, 272_000, "catalogue")),
        ("claude-haiku-4-5", Limits(200_000, 200_000, "catalogue")),
    ],
)
def test_the_catalogue_knows_hosted_models(bench, name, limits):
    bench.server.pages["/v1/models"] = error(404)
    assert bench.limits(bench.connect(name)) == limits


def test_a_hosted_model_in_the_catalogue_costs_no_request(bench):
    assert bench.limits(bench.connect("groq/openai/gpt-oss-120b")).window == 131_072
    assert not bench.server.gets


@pytest.mark.parametrize(
    ("name", "path", "page"),
    [
        ("m", "/v1/models", listing(max_model_len=7000)),
        ("groq/m", "/v1/models", listing(context_window=7000)),
        ("mistral/m", "/v1/models", listing(max_context_length=7000)),
        (
            "openrouter/m",
            "/v1/models",
            listing(context_length=9000, top_provider={"context_length": 7000}),
        ),
        ("anthropic/m", "/v1/models/m", {"max_input_tokens": 7000}),
        ("gemini/m", "/v1/models/m", {"inputTokenLimit": 7000}),
    ],
)
def test_each_provider_tells_its_window_in_its_own_way(bench, name, path, page):
    bench.server.pages[path] = page
    assert bench.limits(bench.connect(name)) == Limits(7000, 7000, "server")
    assert bench.server.gets == [path]


@pytest.mark.parametrize("slots", [1, 4])
def test_llama_cpp_is_known_by_its_props(bench, slots):
    bench.server.pages["/v1/models"] = listing(owned_by="llamacpp", meta={"n_ctx_train": 99_000})
    bench.server.pages["/props"] = {
        "default_generation_settings": {"n_ctx": 2048},
        "total_slots": slots,
        "chat_template_caps": {"supports_tool_calls": False},
    }
    model = bench.connect("m")
    assert (bench.limits(model).window, model.single_slot) == (2048, slots == 1)
    bench.ask(model)
    assert (bench.last.tools, model.takes_tools, len(bench.seen(Notice))) == ([], False, 1)


def ollama(server, owner="library"):
    """Its model is loaded by the first request to /api/generate."""
    plain = server.page
    server.pages["/v1/models"] = {"data": [{"id": "m:latest", "owned_by": owner}]}
    server.pages["/api/ps"] = {"models": [{"name": "other:latest", "context_length": 1}]}

    def page(path):
        if path == "/api/generate":
            server.pages["/api/ps"]["models"].append({"name": "m:latest", "context_length": 2048})
        return plain(path)

    server.page = page


@pytest.mark.parametrize(("name", "owner"), [("ollama/m", ""), ("m", "library"), ("m", "someone")])
def test_ollama_loads_the_model_to_tell_its_window(bench, name, owner):
    ollama(bench.server, owner)
    model = bench.connect(name)
    assert (bench.limits(model), model.single_slot) == (Limits(2048, 2048, "server"), True)
    assert bench.seen(Progress) == [Progress("Loading m")]


def test_ollamas_trained_length_is_not_taken_for_its_window(bench):
    info = {"general.architecture": "llama", "llama.context_length": 131_072}
    bench.server.pages |= {"/api/ps": {"models": []}, "/api/show": {"model_info": info}}
    assert bench.limits(bench.connect("ollama/m")) == Limits(4096, 4096, "assumed")
    assert bench.limits(bench.connect("ollama/m:cloud")).window == 131_072


@pytest.mark.parametrize("name", ["lmstudio/m", "m"])
def test_lm_studio_loads_the_model_to_tell_its_window(bench, name):
    def load(_):
        entry["loaded_instances"] = [{"id": "m", "config": {"context_length": 3000}}]
        return "Hi"

    entry = {"key": "m", "max_context_length": 99_000, "loaded_instances": []}
    bench.server.pages["/v1/models"] = listing(owned_by="organization_owner")
    bench.server.pages["/api/v1/models"] = {"models": [entry]}
    bench.server.queue(load)
    model = bench.connect(name)
    assert (bench.limits(model).window, model.single_slot) == (3000, True)


@pytest.mark.parametrize(
    "page",
    [error(500), Reply(body=b"<html>"), [], {"data": 7}, listing(context_length="big"), "text"],
)
def test_discovery_never_breaks_a_chat(bench, page):
    bench.server.pages = dict.fromkeys(["/v1/models", "/props", "/api/ps", "/api/v1/models"], page)
    model = bench.connect("m")
    assert (bench.limits(model).source, model.single_slot) == ("assumed", False)
    assert bench.ask(model, "Hi").message.content == "Hi"


def test_a_silent_server_is_waited_for_once(bench, monkeypatch):
    monkeypatch.setattr(discovery, "ASK_SECONDS", 0.1)
    bench.server.pages["/v1/models"] = Reply(body={}, delay=3600)
    assert bench.limits(bench.connect()).source == "assumed"
    assert "/props" not in bench.server.gets


def test_truncation_by_ollama_teaches_its_real_window(bench):
    ollama(bench.server)
    with pytest.raises(Overflow) as caught:
        bench.ask(bench.connect("ollama/m", window=32_000), Reply("Eh?", usage=1026), messages=LONG)
    assert caught.value.limit == 2048


def test_a_count_that_stops_growing_is_checked_against_ollamas_window(bench):
    def ask(words, count):
        return bench.ask(
            model, Reply("Hi", usage=count), messages=[Message("user", "word " * words)]
        )

    ollama(bench.server)
    model = bench.connect("ollama/m", window=32_000)
    ask(1500, 2000)
    ask(1600, 1990)  # A template may drop earlier thoughts, and this still fits.
    with pytest.raises(Overflow) as caught:
        ask(1800, 1980)
    assert caught.value.limit == 2048


def test_truncation_by_a_server_whose_counts_were_true(bench):
    model = bench.connect()
    bench.ask(model)
    for _ in range(2):
        with pytest.raises(Overflow) as caught:
            bench.ask(model, Reply("Eh?", usage=2000), messages=LONG)
        assert caught.value.limit == 2000


@pytest.mark.parametrize("counts", [(0, 0), (10, 10), (1000, 1000), (True, 10), (True, 5000)])
def test_absurd_or_thrifty_counts_are_not_truncation(bench, counts):
    model = bench.connect()
    bench.ask(model, Reply("Hi", usage=counts[0]))
    assert bench.ask(model, Reply("Hi", usage=counts[1]), messages=LONG).message.content == "Hi"
