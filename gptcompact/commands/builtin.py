"""The program's own slash commands."""

from typing import get_args

from gptcompact.commands import context, conversations, standing, transfer, undo
from gptcompact.commands.effort import EFFORT
from gptcompact.commands.jobs import JOBS
from gptcompact.commands.mcp import MCP
from gptcompact.commands.permissions import PERMISSIONS
from gptcompact.commands.registry import Command, Commands, Exit
from gptcompact.commands.skills import SKILLS
from gptcompact.commands.views import show_help, show_tree
from gptcompact.config.settings import Mode, Strategy
from gptcompact.errors import UsageFailure
from gptcompact.events import Output
from gptcompact.session import Session

PREFIXES = (
    ("!command", "Run a shell command into the context"),
    ("@path", "Attach a file, an image or a folder's list"),
)


def _tree(session: Session, rest: str) -> Output:
    conversation = session.conversation
    return Output(show_tree(session.store.entries(), conversation.name, conversation.folder))


def _copy(session: Session, rest: str) -> None:
    """The REPL, which has a terminal to copy through, puts its own function here."""
    raise UsageFailure("/copy works only in the REPL. Pipe the output to your clipboard's command.")


def _names(session: Session) -> list[str]:
    return [entry.name for entry in session.store.entries()]


def _models(session: Session) -> list[str]:
    used = (entry.header.state.model.name for entry in session.store.entries() if entry.header)
    return [name for name in dict.fromkeys(used) if name]


def _help(commands: Commands) -> Output:
    rows = [*((command.usage, command.help) for command in commands.values()), *PREFIXES]
    return Output(show_help(rows))


def builtin_commands() -> Commands:
    table = [
        Command(
            "/compact",
            "[auto|rules|resume] [focus] [--preview|--undo]",
            "Compact now, preview it, or take it back",
            context.compact,
            piped=True,
            complete=lambda _: (*get_args(Strategy), *context.COMPACT_OPTIONS),
        ),
        Command(
            "/fork",
            "[name] [--at ID]",
            "Go on in a copy, now or as of a message",
            conversations.fork,
            3,
            piped=True,
            complete=lambda _: ["--at"],
        ),
        Command(
            "/status", "", "Show what fills the window, and the cost", context.status, 0, piped=True
        ),
        Command(
            "/rules",
            "[drop N]",
            "List the rules that the record holds, or drop one",
            standing.rules,
            2,
            piped=True,
            complete=lambda _: ["drop"],
        ),
        Command(
            "/pin",
            "[text|ID|last]",
            "Keep a text or a message word for word, or list the pins",
            standing.pin,
            piped=True,
            complete=lambda _: ["last"],
        ),
        Command(
            "/unpin",
            "[N|text|all]",
            "Drop a pin",
            standing.unpin,
            piped=True,
            complete=lambda _: ["all"],
        ),
        Command("/recall", "QUERY|ID [LINE]", "Search or read the whole history", context.recall),
        Command(
            "/autocompact",
            "[auto|model|off] [threshold]",
            "Show or set the method; it is saved",
            context.autocompact,
            2,
            complete=lambda _: get_args(Mode),
        ),
        Command("/diff", "", "Show what the last turn changed in files", undo.show_diff, 0),
        Command(
            "/undo",
            "[--files]",
            "Take back the last turn, and its changes to files",
            undo.undo,
            1,
            piped="bare",
            complete=lambda session: ["--files"],
        ),
        Command("/retry", "", "Take back the last turn and ask again", undo.retry, 0),
        Command("/new", "[name]", "Start a new conversation", conversations.new),
        Command(
            "/resume",
            "[name]",
            "Open a stored conversation, or list them",
            conversations.resume,
            complete=_names,
        ),
        Command("/tree", "", "Draw the forks and compactions", _tree, 0),
        Command(
            "/model",
            "[name] [window]",
            "Show or switch the model",
            conversations.model,
            3,
            complete=_models,
        ),
        EFFORT,
        Command(
            "/todo",
            "[clear]",
            "Show or clear the model's task list",
            context.todo,
            1,
            complete=lambda _: ["clear"],
        ),
        Command("/copy", "", "Copy the last answer to the clipboard", _copy, 0),
        Command("/export", "[path]", "Write the history to a .md or .json file", transfer.export),
        PERMISSIONS,
        JOBS,
        MCP,
        SKILLS,
        Command("/help", "", "List the commands", lambda *_: _help(commands), 0),
        Command("/exit", "", "Leave", lambda *_: Exit(), 0, piped=True),
        Command("/quit", "", "The same as /exit", lambda *_: Exit(), 0, piped=True),
    ]
    commands = {command.name: command for command in table}
    return commands
