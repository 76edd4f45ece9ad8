"""The addresses that consoles show, and the ways to a server: proxies and certificates."""

import ssl
import subprocess

import pytest

from gptcompact.config import ModelChoice, Settings
from gptcompact.errors import UsageFailure
from gptcompact.providers import ProviderError
from gptcompact.providers.routing import find_endpoint
from tests.support.server import Server, error

AZURE, FOUNDRY = "https://r.openai.azure.com", "https://r.services.ai.azure.com"
MANTLE = "https://bedrock-mantle.us-east-1.api.aws"
RUNTIME = "https://bedrock-runtime.us-east-1.amazonaws.com"
DATED = "?api-version=2025-04-01-preview"
KEYS = {"azure": "AZURE_OPENAI_API_KEY", "aws": "AWS_BEARER_TOKEN_BEDROCK", "x.ai": "XAI_API_KEY"}
USE_RESPONSES = "Function tools are not supported in /v1/chat/completions. Use /v1/responses."


# `resolve` makes no request, so these addresses are never contacted.
@pytest.mark.parametrize(
    ("name", "root", "given", "path"),
    [
        ("gpt-5.5", AZURE, "/", "/openai/v1/chat/completions"),
        ("gpt-5.5", AZURE, "/openai/v1/", "/openai/v1/chat/completions"),
        ("gpt-5.5", AZURE, f"/openai/responses{DATED}", f"/openai/responses{DATED}"),
        ("", AZURE, f"/openai/deployments/gpt-5.5/chat/completions{DATED}", None),
        ("gpt-5.5", FOUNDRY, "/api/projects/mine", "/openai/v1/chat/completions"),
        ("claude-sonnet-5-6", FOUNDRY, "", "/anthropic/v1/messages"),
        ("claude-sonnet-5-6", FOUNDRY, "/anthropic/", "/anthropic/v1/messages"),
        ("claude-sonnet-5-6", FOUNDRY, "/anthropic/v1/messages", None),
        ("openai.gpt-5.5", MANTLE, "", "/v1/chat/completions"),
        ("openai.gpt-5.5", MANTLE, "/openai/v1/responses", None),
        ("openai.gpt-5.5", RUNTIME, "", "/openai/v1/chat/completions"),
        ("anthropic.claude-sonnet-5-6", MANTLE, "", "/anthropic/v1/messages"),
        ("grok-4.7", "https://api.x.ai", "", "/v1/responses"),
        ("grok-4.7", "https://api.x.ai", "/v1/chat/completions", None),
    ],
)
def test_a_consoles_address_leads_to_its_api_key_and_prices(monkeypatch, name, root, given, path):
    for variable in KEYS.values():
        monkeypatch.setenv(variable, f"secret-{variable}")
    endpoint, choice = find_endpoint(ModelChoice(name, root + given), Settings())
    assert endpoint.request_url == root + (path or given)
    assert endpoint.key == next(f"secret-{key}" for word, key in KEYS.items() if word in root)
    assert endpoint.model == (name or "gpt-5.5") and endpoint.catalogue
    assert find_endpoint(choice, Settings()) == (endpoint, choice)


@pytest.mark.parametrize(
    "url", ["http://r.openai.azure.com", f"{AZURE}.example", f"{MANTLE}.example"]
)
def test_a_clouds_key_goes_nowhere_else(monkeypatch, url):
    for variable in KEYS.values():
        monkeypatch.setenv(variable, "secret")
    assert find_endpoint(ModelChoice("m", url), Settings())[0].key == ""


def test_a_cloud_without_its_own_key_gets_the_general_one(monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("GPTCOMPACT_API_KEY", "secret")
    assert find_endpoint(ModelChoice("m", AZURE), Settings())[0].key == "secret"


@pytest.mark.parametrize("query", ["key=hidden", "api-version=1&key=hidden"])
def test_no_other_query_is_taken(query):
    with pytest.raises(UsageFailure, match="other than api-version"):
        find_endpoint(ModelChoice("m", f"{AZURE}?{query}"), Settings())


def test_a_dated_address_is_used_as_it_is_written(bench, monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_API_KEY", "secret")
    bench.ask(bench.connect(url=f"{bench.server.root}/openai/responses{DATED}"))
    assert f"{bench.last.path}?{bench.last.query}" == f"/openai/responses{DATED}"
    assert bench.last.headers["api-key"] == "secret"


@pytest.mark.parametrize(
    ("given", "path"),
    [("/v1", "/v1"), (f"/openai/deployments/d/chat/completions{DATED}", "/openai/v1")],
)
def test_a_server_that_asks_for_responses_gets_them_from_then_on(bench, given, path):
    model = bench.connect(url=bench.server.root + given)
    bench.ask(model, error(400, USE_RESPONSES))
    bench.ask(model)
    bench.ask(bench.reconnect(model.choice))
    later = [(sent.path, sent.query, sent.tools) for sent in bench.server.requests[1:]]
    assert later == [(f"{path}/responses", "", ["shell"])] * 3


def test_an_api_that_the_user_chose_is_kept(bench):
    with pytest.raises(ProviderError, match="--api responses"):
        bench.ask(bench.connect(api="chat"), error(400, USE_RESPONSES))


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """The address of a server with a certificate of its own making, and that certificate."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 1"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Server(tls=context) as server:
        yield server.url, str(certificate)


def test_an_unknown_certificate_names_the_way_out(bench, secure, monkeypatch):
    url, certificate = secure
    with pytest.raises(ProviderError, match="set SSL_CERT_FILE"):
        bench.ask(bench.connect(url=url))
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    assert bench.ask(bench.connect(url=url)).finish == "stop"


def test_a_socks_proxy_in_the_environment_does_not_break_https(bench, secure, monkeypatch):
    url, certificate = secure
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    monkeypatch.setenv("ALL_PROXY", bench.server.root.replace("http", "socks5"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert bench.ask(bench.connect(url=url)).finish == "stop"
