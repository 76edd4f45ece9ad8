"""Write docs/commands.md and the keys of docs/config.md. With --check, only compare."""

import json
import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import click

from gptcompact.cli import main
from gptcompact.commands.builtin import PREFIXES, builtin_commands
from gptcompact.config import HookCommand, McpServer, ProviderConfig, Settings
from gptcompact.config.declare import file_keys
from gptcompact.tools.builtin import builtin_tools

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
CONFIG = PAGE.with_name("config.md")
START = "<!-- scripts/reference.py writes these tables from gptcompact/config. -->"
END = "<!-- End of the tables. -->"
TABLES = {
    "At the top of the file:": Settings,
    "In `[providers.NAME]`, for a [provider](providers.md):": ProviderConfig,
    "In `[mcp_servers.NAME]`, which needs a `command` or a `url`:": McpServer,
    "In `[[hooks]]`, for a [hook](hooks.md):": HookCommand,
}


def row(code: str, *cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{code}`", *cells)) + " |"


def lines() -> Iterator[str]:
    yield "# Command reference\n\n`scripts/reference.py` generates this page.\n"
    yield "## Slash commands\n\n| Command | Does | Runs from piped text |\n|---|---|---|"
    for command in builtin_commands().values():
        yield row(command.usage, command.help, "yes" if command.piped else "no")
    yield from (row(usage, text, "no") for usage, text in PREFIXES)
    yield "\n## The model's tools\n\n| Tool | What the model is told |\n|---|---|"
    for name, tool in builtin_tools().items():
        yield row(f"{name}({', '.join(tool.spec.parameters['properties'])})", tool.spec.description)
    root = click.Context(main, info_name="gptcompact", terminal_width=100, **main.context_settings)
    for name, subcommand in main.commands.items():
        text = subcommand.get_help(click.Context(subcommand, root, name))
        yield f"\n## gptcompact {name}\n\n```text\n{text}\n```"


def key_lines() -> Iterator[str]:
    for heading, kind in TABLES.items():
        yield f"\n{heading}\n\n| Key | Default | Meaning |\n|---|---|---|"
        defaults = {item.name: item.default for item in fields(kind)}
        for name, declared in file_keys(kind).items():
            plain = defaults[name] != "" and isinstance(defaults[name], str | int | float)
            flag = declared.flag and f" Flag: `{declared.flag.replace(' --', ', --')}`"
            yield row(
                name, f"`{json.dumps(defaults[name])}`" if plain else "", declared.help + flag
            )


def config_page() -> str:
    before, _, rest = CONFIG.read_text().partition(START)
    return before + "\n".join([START, *key_lines(), "", rest[rest.index(END) :]])


if __name__ == "__main__":
    for path, page in {PAGE: "\n".join(lines()) + "\n", CONFIG: config_page()}.items():
        if sys.argv[1:] != ["--check"]:
            path.write_text(page)
        elif path.read_text() != page:
            sys.exit(f"docs/{path.name} is out of date. Run scripts/reference.py.")
