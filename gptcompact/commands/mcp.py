"""`/mcp`: the state of the servers, their tools, restarts and sign-ins."""

import threading
from functools import partial

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output, Progress
from gptcompact.mcp import Listing
from gptcompact.session import Session
from gptcompact.text import one_line, plural
from gptcompact.views.layout import show_table

_ACTIONS = ("restart", "login", "logout")
_ARGUMENTS = f"[{'|'.join(_ACTIONS)}] [SERVER]"
_GIST_CHARS = 70


def _mcp(session: Session, rest: str) -> Output | Notice:
    servers = session.servers
    if not servers.configs:
        config = session.paths.config_file
        return Notice(f"There are no MCP servers. Add [mcp_servers.NAME] to {config}.")
    action, _, name = ("", "", rest) if rest in servers.configs else rest.partition(" ")
    if action not in _ACTIONS:
        action, name = "", rest
    if not (name := name.strip()) and action:
        raise UsageFailure(f"Usage: /mcp {action} SERVER")
    if action == "logout":
        servers.log_out(name)
        return Notice(f"Signed out of {name}.")
    if action == "login":
        servers.log_in(name, partial(_open_browser, session))
    if action == "restart":
        servers.stop(name)
    session.emit(Progress("Asking the MCP servers"))
    listings = servers.survey([name] if name else None)
    text = show_table([_row(listing) for listing in listings])
    if name and not action and listings[0].tools:
        rows = [[tool.name, one_line(tool.description, _GIST_CHARS)] for tool in listings[0].tools]
        text += f"\n\n{show_table(rows)}"
    if any(listing.state == "dead" for listing in listings):
        text += "\n/mcp restart SERVER tries a dead one again."
    return Output(text, {"servers": [_data(listing) for listing in listings]})


def _open_browser(session: Session, url: str) -> None:
    import webbrowser

    session.emit(Notice(f"Sign in at {url}"))
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # It may block.


def _row(listing: Listing) -> list[str]:
    details = {
        "ready": f"{plural(len(listing.tools), 'tool')}, protocol {listing.protocol}",
        "slow": "it has not answered yet",
        "dead": listing.problem,
    }
    return [listing.server, listing.state, details[listing.state]]


def _data(listing: Listing) -> dict[str, object]:
    tools = [tool.name for tool in listing.tools]
    return {
        "name": listing.server,
        "state": listing.state,
        "problem": listing.problem,
        "tools": tools,
    }


def _choices(session: Session) -> list[str]:
    names = list(session.servers.configs)
    return [*names, *(f"{action} {name}" for action in _ACTIONS for name in names)]


MCP = Command("/mcp", _ARGUMENTS, "Show the MCP servers, or one's tools", _mcp, complete=_choices)
