"""The three registries, and the installed packages that add to them."""

from dataclasses import dataclass, replace
from functools import partial

from gptcompact.commands.builtin import builtin_commands
from gptcompact.commands.registry import Command, Commands, Outcome
from gptcompact.commands.skills import library_commands
from gptcompact.config import Settings
from gptcompact.errors import Failure
from gptcompact.events import Emit, Notice
from gptcompact.hooks.builtin import builtin_hooks
from gptcompact.hooks.registry import Hooks
from gptcompact.session import Session
from gptcompact.tools.builtin import builtin_tools
from gptcompact.tools.mcp import mcp_tools
from gptcompact.tools.registry import Tool
from gptcompact.tools.skill import SKILL

GROUP = "gptcompact.plugins"


@dataclass(frozen=True)
class Registries:
    """The commands, hooks and tools of a session."""

    commands: Commands
    hooks: Hooks
    tools: dict[str, Tool]

    def add_command(self, command: Command) -> None:
        self.commands[command.name] = replace(command, run=partial(_run_guarded, command))

    def add_tool(self, tool: Tool) -> None:
        self.tools[tool.spec.name] = tool


def _run_guarded(command: Command, session: Session, rest: str) -> Outcome:
    try:
        outcome = command.run(session, rest)
    except (Failure, OSError):
        raise
    except Exception as error:
        raise Failure(f"The plugin's command {command.name} failed: {error!r}") from error
    if not isinstance(outcome, Outcome):
        raise Failure(f"The plugin's command {command.name} must return Output, Notice or None.")
    return outcome


def load_registries(settings: Settings, emit: Emit) -> Registries:
    from importlib.metadata import entry_points

    registries = Registries(builtin_commands(), builtin_hooks(settings), builtin_tools())
    for plugin in entry_points(group=GROUP):
        try:
            plugin.load()(registries)
        except Exception as error:
            emit(Notice(f"The plugin {plugin.name} failed to load: {error!r}", "warning"))
    return registries


def add_configured(registries: Registries, session: Session) -> None:
    """Add the tools and commands for whatever MCP servers, skills and saved prompts there are."""
    for tool in mcp_tools(session.settings.mcp_servers):
        registries.add_tool(tool)
    if session.library.for_model:
        registries.add_tool(SKILL)
    for command in library_commands(session.library):
        registries.commands.setdefault(command.name, command)  # No file may replace a command.
