"""Which model a run uses: a flag's, else the environment's, the conversation's or the file's."""

import os
from dataclasses import replace

from gptcompact.config import ModelChoice, Settings
from gptcompact.providers.presets import maker_of
from gptcompact.providers.routing import LOCAL, ambient_url, split_name


def choose_model(flags: ModelChoice, stored: ModelChoice, settings: Settings) -> ModelChoice:
    """What the user set for requests outlasts a change of model, until they clear it."""
    layers = (flags, stored, settings.choice)
    return replace(
        _model(flags, stored, settings),
        effort=next((layer.effort for layer in layers if layer.effort), ""),
        max_reply=next((layer.max_reply for layer in layers if layer.max_reply is not None), None),
        options=stored.options | flags.options,
    )


def choose_summary_model(chat: ModelChoice, settings: Settings) -> ModelChoice:
    """It gets none of the chat model's controls, which it may not take."""
    return _model(ModelChoice(settings.summary_model), chat, settings)


def _model(flags: ModelChoice, stored: ModelChoice, settings: Settings) -> ModelChoice:
    configured = settings.choice
    base = stored if stored.name or stored.base_url else configured
    name = flags.name or os.environ.get("GPTCOMPACT_MODEL", "")
    if name and name != base.name:
        base = configured if name == configured.name else _beside(base, name, settings)
    elif not name and flags.base_url not in ("", base.base_url) and _provider(base.name, settings):
        base = ModelChoice()  # That provider's key is not for this server.
    overridden = ambient_url() and not _provider(base.name, settings)
    file_window = configured.context_window if configured.name in ("", base.name) else None
    return ModelChoice(
        name=base.name,
        base_url=flags.base_url or ("" if overridden else base.base_url),
        api=flags.api or base.api,
        context_window=flags.context_window or file_window or base.context_window,
    )


def _beside(base: ModelChoice, name: str, settings: Settings) -> ModelChoice:
    """Another model stays on the same server, unless its name tells of another provider."""
    here, there = (split_name(ModelChoice(n), settings)[0] for n in (base.name, name))
    if there and there != here:
        return ModelChoice(name)
    url = base.base_url or ("" if here else settings.base_url)
    gateway = url or (here in settings.providers and settings.providers[here].base_url)
    if here not in ("", LOCAL) and not there and (gateway or not maker_of(name)):
        name = f"{here}/{name}"
    return ModelChoice(name, base_url=url, api=base.api if url else None)


def _provider(name: str, settings: Settings) -> str:
    """Empty for a name that any compatible server may have."""
    provider = split_name(ModelChoice(name), settings)[0]
    return "" if provider == "openai" else provider
