"""The wire protocols. Each name in `config.tables.Api` is a module here that defines `API`."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

from gptcompact.config.tables import Api

if TYPE_CHECKING:
    from gptcompact.providers.apis.interface import WireApi


@cache
def api_named(name: Api) -> "WireApi":
    return cast("WireApi", import_module(f"{__name__}.{name}").API)
