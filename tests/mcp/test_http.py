import stat
from urllib.request import ProxyHandler, build_opener

import pytest

from gptcompact.errors import Failure
from tests.support.mcp_http import HttpServer
from tests.support.talk import talk


def echo(user):
    return user.use("mcp_call", tool="web/echo", arguments={"text": "hello"}).content


@pytest.fixture
def browser(monkeypatch):
    """It follows the redirects, as for a user who agrees. Holds the addresses that it was given."""
    opened = []

    def visit(url):
        opened.append(url)
        build_opener(ProxyHandler({})).open(url).close()

    monkeypatch.setattr("webbrowser.open", visit)
    return opened


@pytest.mark.parametrize("era", ["old", "modern"])
def test_headers_are_sent_with_their_variables_filled_in(server, monkeypatch, era):
    monkeypatch.setenv("WEB_PASS", "sesame\n")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghij")
    with HttpServer(era, tokens={"sesame"}) as web:
        servers = {"web": {"url": web.url, "headers": {"Authorization": "Bearer ${WEB_PASS}"}}}
        with talk(server, yes=True, mcp_servers=servers) as user:
            assert echo(user) == "hello"
            web.tokens.clear()
            assert "HTTP 401" in user.enter("/mcp")
            with pytest.raises(Failure, match="no Authorization header"):
                user.enter("/mcp login web")
    assert not any("sk-" in str(headers) for headers in web.headers)


def test_an_event_may_be_as_large_as_a_screenshot(server):
    with (
        HttpServer("events") as web,
        talk(server, yes=True, mcp_servers={"web": {"url": web.url}}) as user,
    ):
        result = user.use("mcp_call", tool="web/echo", arguments={"text": "hello\n", "n": 300_000})
    assert result.blob and not result.failed


def test_a_lost_session_is_opened_anew_and_a_server_that_has_gone_is_dead(server, home):
    with HttpServer() as web, talk(server, yes=True, mcp_servers={"web": {"url": web.url}}) as user:
        assert echo(user) == "hello"
        web.sessions.clear()
        assert echo(user).endswith("\nhello")
        web.__exit__()
        assert "web  dead" in user.enter("/mcp")
        assert "is dead" in echo(user)
    assert not (home / "mcp-logins").exists()


def test_a_sign_in_is_asked_for_kept_renewed_and_ended(server, home, browser):
    with HttpServer(tokens=set()) as web:
        options = {"yes": True, "mcp_servers": {"web": {"url": web.url}}}
        with talk(server, **options) as user:
            assert "/mcp login web" in echo(user) and not browser
            assert "web  ready" in user.enter("/mcp login web")
            assert echo(user) == "hello"
        web.tokens.clear()
        with talk(server, **options) as user:
            assert echo(user) == "hello"
            user.enter("/mcp logout web")
            assert "/mcp login web" in echo(user)
    assert web.grants == ["authorization_code", "refresh_token"] and len(browser) == 1
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home / "mcp-logins").iterdir()} == {
        0o600
    }
    assert not any(token in request.text for token in web.tokens for request in server.requests)


def test_a_refused_renewal_asks_for_a_new_sign_in(server, browser):
    with (
        HttpServer(tokens=set()) as web,
        talk(server, yes=True, mcp_servers={"web": {"url": web.url}}) as user,
    ):
        user.enter("/mcp login web")
        web.tokens.clear()
        web.refresh_tokens.clear()
        assert "/mcp login web" in echo(user)
        user.enter("/mcp login web")
        assert echo(user) == "hello"
