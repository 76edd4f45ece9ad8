"""One model at one address, with all that the user set for its requests."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gptcompact.config.tables import Api
from gptcompact.providers.addresses import DEPLOYMENT, origin
from gptcompact.providers.apis import api_named
from gptcompact.providers.controls import Controls
from gptcompact.providers.presets import OTHER, Preset, maker_of

if TYPE_CHECKING:
    from gptcompact.providers.apis.interface import WireApi

_LOCAL_HOSTS = (".localhost", ".local", ".lan", ".home.arpa", ".docker.internal")
_SHORTEST_KEY = 8  # Shorter ones are placeholders.


@dataclass(frozen=True)
class Endpoint:
    """Where a request goes, with which key, in which API."""

    preset: Preset
    url: str
    model: str  # Empty until the server has been asked.
    api: Api = "chat"
    key_name: str = OTHER.key_name
    key: str = field(default="", repr=False)
    prefix: str = ""  # The provider's name in `-m`, if it has one.
    query: str = ""
    api_is_fixed: bool = False  # Otherwise a server's refusal may lead to another API.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    controls: Controls = field(default_factory=Controls)

    @property
    def name(self) -> str:
        """What to call the server in a message."""
        return self.prefix or self.address

    @property
    def address(self) -> str:
        """The host and the port."""
        return urlsplit(self.url).netloc

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        return origin(self.url)[1] == "localhost"

    @property
    def is_private(self) -> bool:
        try:
            return not ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith(_LOCAL_HOSTS)

    @property
    def catalogue(self) -> str:
        """A closed model costs the same behind a proxy; an open one's name says nothing."""
        if self.preset is OTHER and (maker := maker_of(self.model)):
            return maker.catalogue
        return self.preset.catalogue

    @property
    def wire(self) -> "WireApi":
        return api_named(self.api)

    @property
    def reply_cap(self) -> int:
        return self.controls.max_reply or self.wire.reply_cap

    @property
    def request_url(self) -> str:
        if self.api != "chat" and DEPLOYMENT.search(self.url):  # Only that API is served there.
            return DEPLOYMENT.sub("v1", self.url) + self.wire.path
        return self.url + self.wire.path + (f"?{self.query}" if self.query else "")

    def redact(self, text: str) -> str:
        """Servers echo keys in their errors."""
        sent = (word for value in (self.key, *self.headers.values()) for word in value.split())
        for secret in sorted(sent, key=len, reverse=True):
            text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_KEY else text
        return re.sub(r"\bsk-[\w*-]{8,}", "[key]", text)
