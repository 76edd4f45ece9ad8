"""Which model serves when the user names one, and when they do not."""

import os
from dataclasses import replace

from gptcompact.config import ModelChoice, Paths, Settings
from gptcompact.errors import UsageFailure
from gptcompact.events import Ask, Emit, Notice
from gptcompact.providers.debug import DebugLog
from gptcompact.providers.model import Model
from gptcompact.providers.presets import CLOUDS, OTHER, PRESETS
from gptcompact.providers.routing import (
    LOCAL,
    VARIABLE,
    ambient_url,
    find_endpoint,
    read_key,
    split_name,
)

_TOY = (
    "This is a toy trial model; for a real one set a key such as OPENAI_API_KEY, or use -m local."
)
_WAYS_IN = """No model is configured. There are three ways in:
  a key     set {keys}
  Ollama    gptcompact chat -m ollama/NAME
  built in  gptcompact chat -m local"""


def connect(choice: ModelChoice, settings: Settings, paths: Paths, emit: Emit, ask: Ask) -> Model:
    """Makes no request and imports nothing heavy."""
    if not _is_named(choice):
        choice = replace(choice, name=_provider_with_key(settings) or _trial(emit))
    debug = DebugLog(paths.cache) if settings.debug else None
    if debug and debug.is_new:
        emit(Notice(f"Requests and responses are logged to {debug.path}"))
    provider, rest = split_name(choice, settings)
    if provider == LOCAL:
        from gptcompact.providers.local.model import LocalModel

        return LocalModel(replace(choice, name=rest), settings, debug, ask)
    model = Model(*find_endpoint(choice, settings), settings, debug)
    model.warn_of_ignored_effort(emit)
    return model


def is_configured(choice: ModelChoice, settings: Settings) -> bool:
    return _is_named(choice) or bool(_provider_with_key(settings))


def key_names(settings: Settings) -> set[str]:
    """Every environment variable that may hold a provider's key."""
    names = {preset.key_name for preset in (*PRESETS.values(), *CLOUDS, OTHER)}
    names |= {config.api_key_env for config in settings.providers.values() if config.api_key_env}
    headers = (value for config in settings.providers.values() for value in config.headers.values())
    names.update(*map(VARIABLE.findall, headers))
    return names | {"OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"}


def _is_named(choice: ModelChoice) -> bool:
    return bool(choice.name.strip() or choice.base_url or ambient_url())


def _provider_with_key(settings: Settings) -> str:
    for name, preset in PRESETS.items():
        config = settings.providers.get(name)
        if preset.hosted and read_key((config and config.api_key_env) or preset.key_name):
            return name
    return ""


def _trial(emit: Emit) -> str:
    if path := os.environ.get("GPTCOMPACT_TRIAL_MODEL"):
        emit(Notice(_TOY))
        return f"{LOCAL}/{path}"
    *keys, last = (preset.key_name for preset in PRESETS.values() if preset.hosted)
    raise UsageFailure(_WAYS_IN.format(keys=f"{', '.join(keys)} or {last}"))
