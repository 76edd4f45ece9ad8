"""From a model's name to the server that has it, and to the one key that server may see."""

import os
import re
from dataclasses import replace

from gptcompact.config.settings import ModelChoice, Settings
from gptcompact.config.tables import ProviderConfig
from gptcompact.errors import UsageFailure
from gptcompact.providers.addresses import (
    cloud_of,
    completed,
    ollama_url,
    origin,
    owner_of,
    read_address,
)
from gptcompact.providers.controls import controls_of
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.presets import CLOUDS, OLLAMA, OPENAI, OTHER, PRESETS, Preset, maker_of
from gptcompact.text import NAME_CHARS, one_line, suggestion

LOCAL = "local"
VARIABLE = re.compile(r"\$\{(\w+)\}")  # In the value of a header.
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OPEN_WEIGHTS = "openai/gpt-oss"  # The whole name of models that only others serve.


def provider_names(settings: Settings) -> list[str]:
    return [*PRESETS, LOCAL, *(name for name in settings.providers if name not in PRESETS)]


def split_name(choice: ModelChoice, settings: Settings) -> tuple[str, str]:
    """The provider, or "" if the name has none, and the model."""
    name = choice.name.strip()
    prefix, slash, rest = name.partition("/")
    known = {provider.lower(): provider for provider in provider_names(settings)}
    if prefix.lower() not in known or (choice.base_url and not slash):  # Ollama has a "mistral".
        return "", name
    return known[prefix.lower()], rest


def read_key(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def ambient_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip()


def find_endpoint(choice: ModelChoice, settings: Settings) -> tuple[Endpoint, ModelChoice]:
    """The endpoint, and a choice that leads to it again whatever the flags were."""
    prefix, model, written = _place(choice, settings)
    address, config = read_address(written), _config(prefix, settings)
    preset, fixed_api = _preset(prefix, address.url), choice.api or config.api
    model = model or address.deployment or preset.default
    address = completed(address, preset, model, fixed_api)
    key_name = _key_name(preset, config, address.url, prefix)
    endpoint = Endpoint(
        preset,
        address.url,
        model,
        api=fixed_api or address.api or preset.api,
        key_name=key_name,
        key=_key(key_name, prefix, required=bool(config.api_key_env or _host(address.url))),
        prefix=prefix,
        query=address.query,
        api_is_fixed=bool(fixed_api),
        headers={name: _header(name, value) for name, value in config.headers.items()},
        controls=controls_of(choice, config.options),
    )
    usual = prefix and _fixed_url(prefix, settings) == written
    window = choice.context_window or config.context_window
    kept = replace(choice, base_url="" if usual else written, context_window=window)
    return endpoint, replace(kept, name=full_name(endpoint, settings))


def full_name(endpoint: Endpoint, settings: Settings) -> str:
    """A server's own "deepseek/r1" gets the neutral prefix, lest it be taken for the provider."""
    if endpoint.prefix:
        return f"{endpoint.prefix}/{endpoint.model}"
    mistakable = split_name(ModelChoice(endpoint.model, endpoint.url), settings)[0]
    return f"{OPENAI.name}/{endpoint.model}" if mistakable else endpoint.model


def _place(choice: ModelChoice, settings: Settings) -> tuple[str, str, str]:
    """The provider's name, the model's name and the URL."""
    prefix, model = split_name(choice, settings)
    given = choice.base_url or (ambient_url() if prefix in ("", OPENAI.name) else "")
    if not given:
        prefix = prefix or _guess_provider(model, settings)
        return prefix, model, _usual_url(prefix, settings)
    url, whole = given.strip().rstrip("/"), choice.name.strip()
    if prefix and origin(url) == origin(_fixed_url(prefix, settings)):
        return prefix, model, url
    if host := _host(url):  # It outranks the name: OpenRouter has "anthropic/claude" too.
        return host.name, model if prefix == host.name else whole, url
    if prefix in ("", OPENAI.name):
        owner = owner_of(url) or OTHER
        return owner.name, whole if whole.startswith(_OPEN_WEIGHTS) else model, url
    return prefix, model, url


def _preset(prefix: str, url: str) -> Preset:
    """Anywhere but at OpenAI, "openai" only means a compatible server."""
    named = None if prefix == OPENAI.name else PRESETS.get(prefix)
    return _host(url) or cloud_of(url) or named or owner_of(url) or OTHER


def _key(variable: str, provider: str, *, required: bool) -> str:
    key = read_key(variable)
    if required and not key:
        raise UsageFailure(
            f"{provider} needs a key: set {variable}, or pick another model (-m, /model)."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageFailure(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def _key_name(preset: Preset, config: ProviderConfig, url: str, prefix: str) -> str:
    if config.api_key_env:
        return config.api_key_env
    if preset in CLOUDS and not read_key(preset.key_name):
        named = PRESETS.get("" if prefix == OPENAI.name else prefix, OTHER)
        name = _key_name(named, config, url, prefix)
        return name if read_key(name) else preset.key_name
    if preset is not OTHER and read_key(preset.key_name):
        return preset.key_name
    if read_key(OPENAI.key_name) and origin(url) == origin(ambient_url()):
        return OPENAI.key_name
    return preset.key_name


def _config(prefix: str, settings: Settings) -> ProviderConfig:
    return settings.providers.get(prefix) or ProviderConfig()


def _header(name: str, written: str) -> str:
    def fill(variable: re.Match[str]) -> str:
        return _key(variable[1], f"The header {name}", required=True)

    value = VARIABLE.sub(fill, written).strip()
    if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
        raise UsageFailure(f"The header {name!r} in config.toml holds a character that none can.")
    return value


def _guess_provider(model: str, settings: Settings) -> str:
    if maker := maker_of(model):
        return maker.name
    names, shown = provider_names(settings), one_line(model, NAME_CHARS)
    if model.lower().endswith(".gguf"):
        raise UsageFailure(f"To run a GGUF file, write -m {LOCAL}/{model}")
    first = re.split("[/-]", model)[0]
    raise UsageFailure(
        f"No provider is known for the model {shown}.{suggestion(first, names)}"
        f" Write PROVIDER/NAME with one of {', '.join(names)}; or give --base-url."
    )


def _fixed_url(prefix: str, settings: Settings) -> str:
    """Where a provider is when neither a flag nor the environment says otherwise."""
    return (_config(prefix, settings).base_url or PRESETS.get(prefix, OTHER).url).rstrip("/")


def _usual_url(prefix: str, settings: Settings) -> str:
    if prefix == OLLAMA.name and (host := os.environ.get("OLLAMA_HOST", "").strip()):
        return ollama_url(host)
    if url := _fixed_url(prefix, settings):
        return url
    raise UsageFailure(f"[providers.{prefix}] in config.toml needs a base_url.")


def _host(url: str) -> Preset | None:
    """The hosted provider that this URL belongs to."""
    owner = owner_of(url)
    return owner if owner and owner.hosted else None
