"""Options and argument types that several commands share."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from gptcompact.config.checks import Check
from gptcompact.config.declare import Declaration, declarations
from gptcompact.config.settings import MODEL_SETTINGS, Settings

F = TypeVar("F", bound=Callable[..., None])
COMPLETE_VARIABLE = "_GPTCOMPACT_COMPLETE"


def stored_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from gptcompact.config import find_paths
    from gptcompact.log.store import Store

    names = sorted(name for name in Store(find_paths().data).names() if name.startswith(start))
    # Bash inserts a word as it is, and click's script takes one backslash off.
    in_bash = os.environ.get(COMPLETE_VARIABLE, "").startswith("bash")
    return [name.replace(" ", r"\\ ") for name in names] if in_bash else names


def parsed_by(check: Check) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A click callback that names the flag when its value fails the check."""

    def parse(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        try:
            return None if value in (None, ()) else check(value)
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(str(error)) from None

    return parse


def setting_options(names: Iterable[str]) -> Callable[[F], F]:
    """The flags of these settings. One that is not given arrives as None."""
    known = declarations(Settings)

    def decorate(command: F) -> F:
        for name in reversed([name for name in names if known[name].flag]):
            command = _option(name, known[name])(command)
        return command

    return decorate


def _option(name: str, declared: Declaration) -> Callable[[F], F]:
    *flags, last = declared.flag.split()
    if last.startswith("--"):
        value = {} if "/" in last else {"flag_value": not last.startswith("--no-")}
        kind: dict[str, Any] = {"is_flag": True, "default": None, **value}
        return click.option(*flags, last, name, help=declared.help, **kind)

    def read(given: Any) -> Any:
        value = declared.read(given) if declared.read else given
        declared.check(value)  # The session checks it too, but could not name the flag.
        return value

    kind = {"metavar": last, "multiple": declared.adds, "callback": parsed_by(read)}
    if last.startswith("[") and last.endswith("]"):
        kind["type"] = click.Choice(last[1:-1].split("|"), case_sensitive=False)
    elif last.startswith("FILE"):
        kind["type"] = click.Path(readable=False)  # For shell completion.
    more = " Repeats." if declared.adds else ""
    return click.option(*flags, name, help=declared.help + more, **kind)


model_options = setting_options(MODEL_SETTINGS)
