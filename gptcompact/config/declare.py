"""How a setting is declared, and how a table of values is checked against the declarations."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from gptcompact.config.checks import Check, table, under
from gptcompact.text import suggestion


@dataclass(frozen=True)
class Declaration:
    """All that the config file, the command line, Python callers and the docs know of a setting."""

    check: Check
    help: str = ""
    flag: str = ""  # As `--help` shows it, such as "-m --model NAME". A switch has no last word.
    key: bool = True  # config.toml may set it. Otherwise it belongs to one run.
    read: Callable[[Any], Any] | None = None  # From the flag's text to what `check` takes.
    adds: bool = False  # The flag repeats, and adds to the file's value.


def setting(default: Any, check: Check, help: str = "", flag: str = "", **more: Any) -> Any:
    """A dataclass field with its Declaration. A table's default is written as `dict`."""
    metadata = {Declaration: Declaration(check, help, flag, **more)}
    if default is dict:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def declarations(kind: type) -> dict[str, Declaration]:
    return {item.name: item.metadata[Declaration] for item in fields(kind)}


def file_keys(kind: type) -> dict[str, Declaration]:
    return {name: declared for name, declared in declarations(kind).items() if declared.key}


def checked(values: Any, known: Mapping[str, Declaration]) -> dict[str, Any]:
    result = {}
    for written, value in table(values).items():
        key = written.lower().replace("-", "_")
        if key not in known:
            hint = suggestion(key, known) or f" The keys here are {', '.join(known)}."
            if key == "api_key":
                hint = " Keys go in the environment, such as OPENAI_API_KEY."
            raise ValueError(f"unknown key {written!r}.{hint}")
        with under(written):
            result[key] = known[key].check(value)
    return result


def built(kind: type) -> Check:
    """The check that makes a dataclass of settings from a table."""

    def build(values: Any) -> Any:
        given = checked(values, file_keys(kind))
        for item in fields(kind):
            if item.name not in given and item.default is item.default_factory is MISSING:
                raise ValueError(f"the key {item.name} is missing")
        return kind(**given)

    return build
