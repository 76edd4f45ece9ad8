"""Read config.toml, lay a run's own values over it, and save a choice to it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gptcompact.config.checks import one_of as one_of
from gptcompact.config.checks import share as share
from gptcompact.config.checks import window_size as window_size
from gptcompact.config.declare import checked, declarations, keys
from gptcompact.config.settings import MODEL_SETTINGS, ModelChoice, Settings
from gptcompact.errors import UsageFailure
from gptcompact.files import replace_file
from gptcompact.text import decode


def load_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    import tomllib

    try:
        return Settings(**checked(tomllib.loads(decode(path.read_bytes())), keys(Settings)))
    except tomllib.TOMLDecodeError as error:
        raise UsageFailure(f'{path}: {error}. Lines look like key = "text".') from None
    except (ValueError, RecursionError) as error:
        raise UsageFailure(f"{path}: {error}") from None


def checked_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by name, in their final form. None stands for one that was not given."""
    values = {name: value for name, value in given.items() if value is not None}
    try:
        return checked(values, declarations(Settings))
    except (ValueError, RecursionError) as error:
        raise UsageFailure(str(error)) from None


def load_for_run(path: Path, given: Mapping[str, Any]) -> tuple[Settings, ModelChoice]:
    """The file's settings under those given, and the model that was asked for.

    The model stays apart, since the one that a conversation remembers ranks between the two.
    """
    known, values = declarations(Settings), checked_settings(given)
    wanted, settings = Settings(**values).choice, load_settings(path)
    over = {name: value for name, value in values.items() if name not in MODEL_SETTINGS}
    for name, value in over.items():
        if known[name].adds:
            old = getattr(settings, name)
            over[name] = old | value if isinstance(old, dict) else old + value
    if "verify" in over:
        over["until_complete"] = True
    return replace(settings, **over), wanted


def save_values(path: Path, values: Mapping[str, Any]) -> None:
    """Set top-level keys, and keep the file's comments and layout."""
    import tomlkit

    load_settings(path)
    document = tomlkit.parse(_read(path) if path.exists() else "")
    written = {key.lower(): key for key in document}
    for key, value in values.items():
        document[written.get(key, key)] = value
    replace_file(path.resolve(), tomlkit.dumps(document).encode(errors="surrogateescape"))


def _read(path: Path) -> str:
    """Bytes that are not UTF-8 are carried through, so that saving gives them back."""
    return path.read_bytes().decode("utf-8-sig", "surrogateescape")
