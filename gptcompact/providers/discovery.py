"""Asking a server which model it has, and how much that model can really read."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from gptcompact.errors import UsageFailure
from gptcompact.events import Emit, Progress
from gptcompact.messages import Json
from gptcompact.providers.apis.messages import key_headers
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.faults import Fault
from gptcompact.providers.loose import count, dig, objects, string
from gptcompact.providers.presets import ANTHROPIC, CLOUDS, GEMINI, LMSTUDIO, OLLAMA, OPENAI
from gptcompact.text import CAUSE_CHARS, one_line

if TYPE_CHECKING:
    from gptcompact.providers.transport import Transport

ASK_SECONDS = 3
LOAD_SECONDS = 300
SMALL_DEFAULT = 4096  # What Ollama and LM Studio serve unless told otherwise.
_WINDOW_FIELDS = (
    "top_provider.context_length",
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "inputTokenLimit",
)


@dataclass(frozen=True)
class ServerFacts:
    """What a server tells of itself and of one model."""

    window: int | None = None
    single_slot: bool = False
    tools: bool = True
    truncates: bool = False  # It answers a request that is too long by dropping part of it.
    schema_blocks_tools: bool = False  # It enforces a schema on the whole reply, so no call fits.


_FORGETFUL = ServerFacts(single_slot=True, truncates=True, schema_blocks_tools=True)


def expected(endpoint: Endpoint) -> ServerFacts:
    """What is known without asking."""
    return _FORGETFUL if endpoint.preset in (OLLAMA, LMSTUDIO) else ServerFacts()


class ServerProbe:
    """Asks one server, by the pages that each kind of server has."""

    def __init__(self, endpoint: Endpoint, transport: "Transport") -> None:
        self._endpoint = endpoint
        self._transport = transport
        self._root = endpoint.url.removesuffix("/v1")
        self._fault: Fault | None = None

    @property
    def unreachable(self) -> bool:
        return self._fault is not None and self._fault.kind == "unreachable"

    def only_model(self) -> str:
        """The model to use when none was named."""
        names = [string(entry.get("id")) for entry in self._listed]
        names = [name for name in names if name and "embed" not in name.lower()]
        if len(names) == 1:
            return names[0]
        endpoint, fault = self._endpoint, self._fault
        if fault and (self.unreachable or fault.status in (401, 403)):
            raise fault.error(endpoint)
        has = f"has {one_line(', '.join(names), CAUSE_CHARS)}" if names else "lists no models"
        prefix = f"{endpoint.prefix}/" if endpoint.prefix else ""
        raise UsageFailure(f"{endpoint.url} {has}. Name one with -m {prefix}NAME.")

    def facts(self, model: str, emit: Emit) -> ServerFacts:
        preset = self._endpoint.preset
        if preset.hosted:
            return ServerFacts(self._hosted_window(model))
        if preset in CLOUDS:  # Their lists have no windows.
            return ServerFacts()
        if preset is OLLAMA:
            return self._ollama(model, emit) or _FORGETFUL
        if preset is LMSTUDIO:
            return self._lm_studio(model, emit) or _FORGETFUL
        return self._unknown(model, emit)

    def _unknown(self, model: str, emit: Emit) -> ServerFacts:
        entry = self._entry(model)
        probes = {
            "llamacpp": self._llama_cpp,
            "library": self._ollama,
            "organization_owner": self._lm_studio,
        }
        likely = probes.get(string(entry.get("owned_by")))
        if likely and (found := likely(model, emit)):
            return found
        if window := _window(entry):
            return ServerFacts(window, schema_blocks_tools="max_model_len" in entry)  # vLLM.
        others = (probe(model, emit) for probe in probes.values() if probe != likely)
        return next(filter(None, others), ServerFacts())

    def _hosted_window(self, model: str) -> int | None:
        endpoint, path = self._endpoint, f"/models/{quote(model.removeprefix('models/'))}"
        if endpoint.url == OPENAI.url:  # It does not tell.
            return None
        if endpoint.preset is ANTHROPIC:
            return _window(self._fetch(endpoint.url + path, header=key_headers(endpoint.key)))
        if endpoint.preset is GEMINI:
            url = endpoint.url.removesuffix("/openai") + path
            return _window(self._fetch(url, header={"x-goog-api-key": endpoint.key}))
        return _window(self._entry(model))

    def _llama_cpp(self, model: str, emit: Emit) -> ServerFacts | None:
        # Naming the model makes a server with several of them answer for that one.
        query = f"?model={quote(model)}" if len(self._listed) > 1 else ""
        props = self._fetch(f"{self._root}/props{query}")
        if not (window := count(dig(props, "default_generation_settings", "n_ctx"))):
            return None
        tools = dig(props, "chat_template_caps", "supports_tool_calls") is not False
        return ServerFacts(
            window, single_slot=props.get("total_slots") == 1, tools=tools, schema_blocks_tools=True
        )

    def _ollama(self, model: str, emit: Emit) -> ServerFacts | None:
        running = self._fetch(f"{self._root}/api/ps")
        if not isinstance(dig(running, "models"), list):
            return None
        if not (window := _ollama_window(running, model)):  # It is chosen when the model loads.
            emit(Progress(f"Loading {model}"))
            self._fetch(f"{self._root}/api/generate", {"model": model, "stream": False})
            window = _ollama_window(self._fetch(f"{self._root}/api/ps"), model)
        if not window:
            window = _ollama_setting(self._fetch(f"{self._root}/api/show", {"model": model}), model)
        return replace(_FORGETFUL, window=window)

    def _lm_studio(self, model: str, emit: Emit) -> ServerFacts | None:
        url = f"{self._root}/api/v1/models"
        if not isinstance(dig(listing := self._fetch(url), "models"), list):
            return None
        if not (window := _lm_studio_window(listing, model)):
            # Loaded by a request, as the chat would load it, it is also unloaded when idle.
            emit(Progress(f"Loading {model}"))
            hello = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
            self._fetch(f"{self._endpoint.url}/chat/completions", {**hello, "max_tokens": 1})
            window = _lm_studio_window(self._fetch(url), model)
        return replace(_FORGETFUL, window=window)

    @cached_property
    def _listed(self) -> list[Json]:
        listing = self._fetch(f"{self._endpoint.url}/models")
        return objects(dig(listing, "data") or listing)

    def _entry(self, model: str) -> Json:
        """A server with one model often answers to any name."""
        for name in (model, f"{model}:latest", model.rpartition(":")[0]):
            for entry in self._listed:
                if name and entry.get("id") == name:
                    return entry
        return self._listed[0] if len(self._listed) == 1 else {}

    def _fetch(
        self, url: str, body: Json | None = None, header: dict[str, str] | None = None
    ) -> Any:
        """None on failure. A server that is down or silent is not asked twice."""
        if self._fault and self._fault.kind in ("unreachable", "timeout"):
            return None
        try:
            return self._transport.fetch(url, LOAD_SECONDS if body else ASK_SECONDS, body, header)
        except Fault as fault:
            self._fault = fault
            return None


def _window(entry: Any) -> int | None:
    return next(filter(None, (count(dig(entry, *f.split("."))) for f in _WINDOW_FIELDS)), None)


def _ollama_window(running: Any, model: str) -> int | None:
    names = (model.lower(), f"{model.lower()}:latest")
    for entry in objects(dig(running, "models")):
        if string(entry.get("name") or entry.get("model")).lower() in names:
            return count(entry.get("context_length"))
    return None


def _ollama_setting(shown: Any, model: str) -> int | None:
    """Only cloud models run at their trained length."""
    if model.endswith("cloud"):
        info = dig(shown, "model_info")
        return count(dig(info, f"{dig(info, 'general.architecture')}.context_length"))
    found = re.search(r"\bnum_ctx +(\d{1,9})", string(dig(shown, "parameters")))
    return int(found[1]) if found else None


def _lm_studio_window(listing: Any, model: str) -> int | None:
    for entry in objects(dig(listing, "models")):
        for loaded in objects(entry.get("loaded_instances")):
            if model in (entry.get("key"), loaded.get("id")):
                return count(dig(loaded, "config", "context_length"))
    return None
