"""Reading a server's address in any of the forms that providers' consoles show."""

import re
from dataclasses import dataclass, replace
from typing import get_args
from urllib.parse import urlsplit

from gptcompact.config.tables import Api
from gptcompact.errors import UsageFailure
from gptcompact.providers.apis import api_named
from gptcompact.providers.presets import CLOUDS, OTHER, PRESETS, Preset
from gptcompact.text import NAME_CHARS, one_line

DEPLOYMENT = re.compile(r"(?<=/openai/)deployments/([^/]+)$")  # Azure's older form.
_HARMLESS_QUERY = re.compile(r"api-version=[\w.-]+", re.ASCII)
# What a cloud's console shows in place of the API's own path.
_CLOUD_ROOT = re.compile(r"(/openai|/models|/api/projects/[^/]+)?")


@dataclass(frozen=True)
class Address:
    """A base URL, taken apart."""

    url: str  # Without the API's own path.
    query: str = ""
    api: Api | None = None  # If the address tells.

    @property
    def deployment(self) -> str:
        found = DEPLOYMENT.search(self.url)
        return found[1] if found else ""


def read_address(written: str) -> Address:
    url, _, query = written.strip().partition("?")
    if re.search("[@#]", url) or (query and not _HARMLESS_QUERY.fullmatch(query)):
        raise UsageFailure(  # It would be stored with the conversation, so it is not echoed.
            "A base URL cannot hold a password, or a query other than api-version."
            f" Put the key in {OTHER.key_name}."
        )
    scheme, host, _ = origin(url)
    if scheme not in ("http", "https") or not host or " " in url or not url.isprintable():
        raise UsageFailure(
            f"{one_line(url, NAME_CHARS)!r} is no base URL. Write one like http://localhost:8000/v1"
        )
    url = url.rstrip("/")
    for name in get_args(Api):
        if urlsplit(url).path.endswith(path := api_named(name).path):
            return Address(url.removesuffix(path), query, name)
    return Address(url, query)


def completed(address: Address, preset: Preset, model: str, api: Api | None) -> Address:
    """With the path that a provider's own SDK would add."""
    url, path = address.url, urlsplit(address.url).path
    if address.api:
        return address
    if preset in CLOUDS and _CLOUD_ROOT.fullmatch(path):
        root = url.removesuffix(path)
        if "claude" in model and api in (None, "messages"):
            return Address(f"{root}/anthropic/v1", api="messages")
        return Address(root + urlsplit(preset.url).path)
    if not path and preset.url and (owner_of(url) or not preset.hosted):
        return replace(address, url=url + urlsplit(preset.url).path)
    # Anthropic's SDK adds the version, so consoles leave it out.
    if path.endswith("/anthropic") and api in (None, "messages"):
        return replace(address, url=f"{url}/v1", api="messages")
    if not path and (api or preset.api) == "messages":
        return replace(address, url=f"{url}/v1")
    return address


def ollama_url(host: str) -> str:
    """Ollama's rules: the scheme, the host and the port are each optional."""
    if "://" not in host:
        address, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", address) else ":11434"
        host = f"http://{address}{port}{slash}{path}"
    host = re.sub(r"://(0\.0\.0\.0|\[::\])?(?=[:/]|$)", "://localhost", host)
    return host.rstrip("/").removesuffix("/v1") + "/v1"


def origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return "", "", 0
    return parts.scheme, "localhost" if host in ("127.0.0.1", "::1") else host, port


def owner_of(url: str) -> Preset | None:
    """The known provider whose usual server this is."""
    return next((preset for preset in PRESETS.values() if origin(preset.url) == origin(url)), None)


def cloud_of(url: str) -> Preset | None:
    scheme, host, _ = origin(url)
    return next((c for c in CLOUDS if scheme == "https" and re.fullmatch(c.hosts, host)), None)
