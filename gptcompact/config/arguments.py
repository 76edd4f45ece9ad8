"""Flags whose text is not yet the setting's value: `-o`, `--schema` and `--mcp-config`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gptcompact.config.checks import table, under
from gptcompact.config.declare import file_keys
from gptcompact.config.tables import McpServer
from gptcompact.errors import Failure, explain
from gptcompact.files import read_limited
from gptcompact.messages import Json

_MOST_FILE_BYTES = 4 * 1024 * 1024


def read_options(pairs: Iterable[str]) -> Json:
    """KEY=VALUE, where the value is JSON if it parses, and else text."""
    options = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise ValueError(f"{pair!r} is not KEY=VALUE, such as temperature=0.2")
        try:
            options[key.strip()] = json.loads(value, parse_constant=str)
        except (ValueError, RecursionError):
            options[key.strip()] = value
    return options


def read_schema(argument: str) -> Any:
    return _parse(argument) if argument.lstrip().startswith("{") else _read_json(argument)


def read_mcp_servers(paths: Iterable[str]) -> Json:
    """Other programs share these files, so their own keys, such as `type`, are passed over."""
    servers, known = {}, file_keys(McpServer)
    for path in paths:
        document = _read_json(path)
        with under(path):
            if "mcpServers" not in table(document):
                raise ValueError('it must look like {"mcpServers": {"NAME": {"command": "…"}}}')
            for name, server in table(document["mcpServers"]).items():
                with under(name):
                    if table(server).get("disabled") is not True:
                        servers[name] = {k: v for k, v in server.items() if k in known}
    return servers


def _read_json(path: str) -> Any:
    try:
        with Path(path).open("rb") as file:
            data = read_limited(file, path, _MOST_FILE_BYTES)
    except (OSError, Failure) as error:
        raise ValueError(explain(error)) from None
    with under(path):
        return _parse(data)


def _parse(source: str | bytes) -> Any:
    try:
        return json.loads(source)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
