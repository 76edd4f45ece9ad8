"""Which server is asked, under which name, and with whose key."""

import subprocess
import sys

import pytest

from gptcompact.config import ModelChoice, ProviderConfig, Settings
from gptcompact.errors import UsageFailure
from gptcompact.messages import Usage
from gptcompact.providers import Limits, ProviderError, is_configured, key_names
from gptcompact.providers.routing import find_endpoint
from tests.support.server import error

ELSEWHERE = "https://llm.example/v1"
OPENAI = "https://api.openai.com/v1"
ROUTER = "https://openrouter.ai/api/v1"
SETTINGS = Settings(
    providers={
        "work": ProviderConfig(ELSEWHERE, "WORK_KEY", "responses", 9000),
        "open": ProviderConfig(ELSEWHERE),
    }
)


@pytest.fixture
def keys(monkeypatch):
    for name in key_names(SETTINGS) - {"OPENAI_CUSTOM_HEADERS"}:
        monkeypatch.setenv(name, f"secret-{name}")


# `resolve` makes no request, so these addresses are never contacted.
@pytest.mark.parametrize(
    ("name", "given", "url", "model", "api", "key"),
    [
        ("gpt-6-luna", "", OPENAI, "gpt-6-luna", "responses", "OPENAI_API"),
        ("OpenAI/o4-mini", "", OPENAI, "o4-mini", "responses", "OPENAI_API"),
        ("x", "https://api.openai.com/", OPENAI, "x", "responses", "OPENAI_API"),
        ("claude-x", "", "https://api.anthropic.com/v1", "claude-x", "messages", "ANTHROPIC_API"),
        ("groq", "", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b", "chat", "GROQ_API"),
        ("openrouter/openai/x", "", ROUTER, "openai/x", "chat", "OPENROUTER_API"),
        ("anthropic/x", ROUTER, ROUTER, "anthropic/x", "chat", "OPENROUTER_API"),
        ("openai/x", ROUTER, ROUTER, "openai/x", "chat", "OPENROUTER_API"),
        ("work/x", ROUTER, ROUTER, "work/x", "chat", "OPENROUTER_API"),
        ("groq/x", ELSEWHERE, ELSEWHERE, "x", "chat", "GROQ_API"),
        ("openai/x", ELSEWHERE, ELSEWHERE, "x", "chat", "GPTCOMPACT_API"),
        (
            "openai/gpt-oss-20b",
            ELSEWHERE,
            ELSEWHERE,
            "openai/gpt-oss-20b",
            "chat",
            "GPTCOMPACT_API",
        ),
        ("openai/deepseek/r1", ELSEWHERE, ELSEWHERE, "deepseek/r1", "chat", "GPTCOMPACT_API"),
        ("org/x", f"{ELSEWHERE}/chat/completions", ELSEWHERE, "org/x", "chat", "GPTCOMPACT_API"),
        ("mistral", ELSEWHERE, ELSEWHERE, "mistral", "chat", "GPTCOMPACT_API"),
        (
            "x",
            "http://api.openai.com/v1",
            "http://api.openai.com/v1",
            "x",
            "chat",
            "GPTCOMPACT_API",
        ),
        ("x", "https://api.openai.com.example", None, "x", "chat", "GPTCOMPACT_API"),
        ("ollama/a/b:8b", "", "http://localhost:11434/v1", "a/b:8b", "chat", "OLLAMA_API"),
        ("x", "http://127.0.0.1:11434", "http://127.0.0.1:11434/v1", "x", "chat", "OLLAMA_API"),
        ("work/x", "", ELSEWHERE, "x", "responses", "WORK"),
        ("open/x", "", ELSEWHERE, "x", "chat", "GPTCOMPACT_API"),
    ],
)
def test_a_name_leads_to_one_server_and_its_key(keys, name, given, url, model, api, key):
    endpoint, choice = find_endpoint(ModelChoice(name, given), SETTINGS)
    assert (endpoint.url, endpoint.model, endpoint.api) == (url or given, model, api)
    assert endpoint.key == f"secret-{key}_KEY"
    assert find_endpoint(choice, SETTINGS) == (endpoint, choice)
    assert "secret" not in repr((endpoint, choice))


def test_openai_moved_by_the_config_gets_no_openai_key(keys):
    settings = Settings(providers={"openai": ProviderConfig(ELSEWHERE)})
    endpoint, _ = find_endpoint(ModelChoice("gpt-6-luna"), settings)
    assert (endpoint.url, endpoint.key) == (ELSEWHERE, "secret-GPTCOMPACT_API_KEY")


def test_openai_base_url_moves_no_other_provider(keys, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", ELSEWHERE)
    assert find_endpoint(ModelChoice("openrouter/x"), SETTINGS)[0].url == ROUTER


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://localhost:11434/v1"),
        (":9000", "http://localhost:9000/v1"),
        ("box", "http://box:11434/v1"),
        ("[::1]:9000", "http://[::1]:9000/v1"),
        ("https://box.example/ollama/", "https://box.example/ollama/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_endpoint(ModelChoice("ollama/x"), SETTINGS)[0].url == url


@pytest.mark.parametrize("custom", ["X-Team: secret-team", "authorization: Bearer secret-own"])
def test_nothing_of_openais_goes_to_another_server(bench, keys, monkeypatch, custom):
    monkeypatch.delenv("GPTCOMPACT_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "secret-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", custom)
    monkeypatch.setenv("OPENAI_BASE_URL", bench.server.url.replace("http:", "https:"))
    bench.ask(bench.connect("openai/x"))
    assert "secret" not in str(bench.last.headers)
    bench.ask(bench.connect("groq/x"))
    assert [v for v in bench.last.headers.values() if "secret" in v] == [
        "Bearer secret-GROQ_API_KEY"
    ]


def test_openai_base_url_gets_its_partner_key_and_is_remembered(bench, keys, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", bench.server.url)
    model = bench.connect("gpt-6-luna", url="")
    assert model.choice == ModelChoice("gpt-6-luna", bench.server.url)
    bench.ask(model)
    assert bench.last.api == "chat"
    assert bench.last.headers["authorization"] == "Bearer secret-OPENAI_API_KEY"
    monkeypatch.delenv("OPENAI_BASE_URL")
    bench.ask(bench.reconnect(model.choice))
    assert bench.last.headers["authorization"] == "Bearer secret-GPTCOMPACT_API_KEY"


def test_a_refused_key_is_named_but_not_shown(bench, monkeypatch):
    with pytest.raises(ProviderError, match="Put its key in GPTCOMPACT_API_KEY"):
        bench.ask(bench.connect(), error(401))
    monkeypatch.setenv("GPTCOMPACT_API_KEY", " my-own-secret\r\n")
    with pytest.raises(ProviderError, match=r"Bad \[key\].*Check the key in GPTCOMPACT_API_KEY"):
        bench.ask(bench.connect(), error(401, "Bad\nmy-own-secret"))


@pytest.mark.parametrize(
    ("name", "url", "text"),
    [
        ("openai/x", "", "set OPENAI_API_KEY"),
        ("work/x", "", "set WORK_KEY"),
        ("x", ROUTER, "set OPENROUTER_API_KEY"),
        ("antropic/x", "", "Did you mean anthropic"),
        ("llama3", "", "PROVIDER/NAME"),
        ("model.gguf", "", "-m local/model.gguf"),
        ("x", "localhost:8000", "is no base URL"),
        ("x", "http://host:port", "is no base URL"),
        ("x", "http://[::1", "is no base URL"),
        ("x", "ftp://host", "is no base URL"),
        ("x", "https://me:hidden@host/v1", "cannot hold a password"),
    ],
)
def test_a_bad_choice_names_the_way_out(bench, name, url, text):
    with pytest.raises(UsageFailure, match=text) as caught:
        bench.connect(name, url=url, settings=SETTINGS)
    assert "hidden" not in str(caught.value)


def test_with_no_name_a_key_picks_the_model(bench, monkeypatch):
    assert not is_configured(ModelChoice(), Settings())
    with pytest.raises(UsageFailure, match=r"(?s)OPENAI_API_KEY.*ollama/.*-m local"):
        bench.reconnect(ModelChoice())
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    assert is_configured(ModelChoice(), Settings())
    model = bench.reconnect(ModelChoice())
    assert model.choice == ModelChoice("deepseek/deepseek-flash")
    assert not (model.is_local or model.single_slot)


@pytest.mark.parametrize("name", ["test-model", "deepseek/r1", "local/x"])
def test_with_no_name_the_server_tells_its_model(bench, name):
    bench.server.model = name
    model = bench.connect("")
    assert not bench.server.gets
    assert bench.limits(model) == Limits(8000, 8000, "server")
    assert bench.server.gets == ["/v1/models"]
    bench.ask(bench.reconnect(model.choice))
    assert bench.last.body["model"] == name


def test_several_models_are_listed_for_the_user_to_choose(bench):
    bench.server.pages["/v1/models"] = {"data": [{"id": "a"}, {"id": "b"}, {"id": "c-embed"}]}
    with pytest.raises(UsageFailure, match=r"has a, b\. Name one with -m"):
        bench.ask(bench.connect(""))


@pytest.mark.parametrize(
    "name", ["openai", "anthropic", "gemini", "openrouter", "groq", "mistral", "xai"]
)
def test_each_default_model_has_a_price(bench, keys, name):
    assert bench.connect(name, url="").price(Usage(1000, 0, 1000)) > 0


def test_connecting_imports_nothing_heavy(home):
    program = (
        "import sys; from gptcompact.config import *; from gptcompact.providers import connect;"
        "connect(ModelChoice('ollama/x'), Settings(), find_paths(), print, print);"
        "print({'openai', 'genai_prices', 'httpx2', 'pydantic_core', 'ssl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
