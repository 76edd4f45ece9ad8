"""Read config.toml, lay a run's own values over it, and save a choice to it."""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gptcompact.config.declare import checked, declarations, file_keys
from gptcompact.config.settings import MODEL_SETTINGS, ModelChoice, Settings
from gptcompact.documents import decoded
from gptcompact.errors import Failure, UsageFailure
from gptcompact.files import replace_file

Warn = Callable[[str], None]


def load_settings(path: Path, warn: Warn = lambda text: None) -> Settings:
    if not path.exists():
        return Settings()
    import tomllib

    try:
        document = decoded(path.read_bytes(), "it")
        if document.guessed_encoding:
            warn(f"{path} is not valid UTF-8. It was read as {document.guessed_encoding}, a guess.")
        return Settings(**checked(tomllib.loads(document.text), file_keys(Settings)))
    except tomllib.TOMLDecodeError as error:
        raise UsageFailure(f'{path}: {error}. Lines look like key = "text".') from None
    except (ValueError, RecursionError, Failure) as error:
        raise UsageFailure(f"{path}: {error}") from None


def checked_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by name, in their final form. None stands for one that was not given."""
    values = {name: value for name, value in given.items() if value is not None}
    try:
        return checked(values, declarations(Settings))
    except (ValueError, RecursionError) as error:
        raise UsageFailure(str(error)) from None


def load_for_run(path: Path, given: Mapping[str, Any], warn: Warn) -> tuple[Settings, ModelChoice]:
    """The file's settings under those given, and the model that was asked for.

    The model stays apart, since the one that a conversation remembers ranks between the two.
    """
    known, values = declarations(Settings), checked_settings(given)
    wanted, settings = Settings(**values).choice, load_settings(path, warn)
    over = {name: value for name, value in values.items() if name not in MODEL_SETTINGS}
    for name, value in over.items():
        if known[name].adds:
            old = getattr(settings, name)
            over[name] = old | value if isinstance(old, dict) else old + value
    if "verify" in over:
        over["until_complete"] = True
    return replace(settings, **over), wanted


def save_values(path: Path, values: Mapping[str, Any]) -> None:
    """Set top-level keys. Every other byte stays, as no guess at the encoding is used here."""
    import tomlkit
    from tomlkit.exceptions import ParseError

    load_settings(path)
    data = path.read_bytes() if path.exists() else b""
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    try:
        document = tomlkit.parse(data.removeprefix(mark).decode(errors="surrogateescape"))
    except ParseError:
        raise Failure(f"{path} was not changed, as it is not UTF-8. Save it as UTF-8.") from None
    written = {key.lower(): key for key in document}
    for key, value in values.items():
        document[written.get(key, key)] = value
    changed = mark + tomlkit.dumps(document).encode(errors="surrogateescape")
    if data.count(b"\r\n") == data.count(b"\n") > 0:
        changed = changed.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    replace_file(path.resolve(), changed)
