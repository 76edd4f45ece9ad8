"""The list of the program's own slash commands. Each is declared beside its code."""

from gptcompact.commands.answers import COPY
from gptcompact.commands.compact import AUTOCOMPACT, COMPACT
from gptcompact.commands.conversations import FORK, NEW, RESUME, TREE
from gptcompact.commands.effort import EFFORT
from gptcompact.commands.export import EXPORT
from gptcompact.commands.jobs import JOBS
from gptcompact.commands.mcp import MCP
from gptcompact.commands.model import MODEL
from gptcompact.commands.permissions import PERMISSIONS
from gptcompact.commands.pins import PIN, UNPIN
from gptcompact.commands.recall import RECALL_COMMAND
from gptcompact.commands.registry import Command, Commands, Exit
from gptcompact.commands.rules import RULES
from gptcompact.commands.skills import SKILLS
from gptcompact.commands.status import STATUS
from gptcompact.commands.todo import TODO_COMMAND
from gptcompact.commands.undo import DIFF, RETRY, UNDO
from gptcompact.events import Output
from gptcompact.views.layout import show_help

PREFIXES = (
    ("!command", "Run a shell command into the context"),
    ("@path", "Attach a file, an image or a folder's list"),
)


def _help(commands: Commands) -> Output:
    rows = [*((command.usage, command.help) for command in commands.values()), *PREFIXES]
    return Output(show_help(rows))


def builtin_commands() -> Commands:
    """In the order in which `/help` lists them."""
    table = [
        *(COMPACT, FORK, STATUS, RULES, PIN, UNPIN, RECALL_COMMAND, AUTOCOMPACT),
        *(DIFF, UNDO, RETRY, NEW, RESUME, TREE, MODEL, EFFORT, TODO_COMMAND, COPY, EXPORT),
        *(PERMISSIONS, JOBS, MCP, SKILLS),
        Command("/help", "", "List the commands", lambda *_: _help(commands), most_words=0),
        Command("/exit", "", "Leave", lambda *_: Exit(), most_words=0, piped=True),
        Command("/quit", "", "The same as /exit", lambda *_: Exit(), most_words=0, piped=True),
    ]
    commands = {command.name: command for command in table}
    return commands
