"""Two fixed tools that reach those of every MCP server.

A server's names and schemas travel only as the text of a result. So they take no room until they
are wanted, finding one leaves the cached prefix alone, and no provider can reject them.
"""

import json
from collections.abc import Iterable, Sequence

from gptcompact.events import Progress, Question
from gptcompact.mcp import Listing, RemoteTool
from gptcompact.session.meter import fitted
from gptcompact.text import one_line, suggestion
from gptcompact.tools.mcp_ranking import matching_tools
from gptcompact.tools.registry import STRING, Result, Tool, ToolError, ToolUse, spec

_MOST_FOUND, _MOST_NAMED = 5, 15
_GIST_CHARS = 100
_ADVICE_CHARS = 1000
_RESTARTED = "[The server was started anew, so it may have lost its state.]\n"


def mcp_tools(servers: Iterable[str]) -> list[Tool]:
    """None without a server."""
    if not (names := ", ".join(servers)):
        return []
    find = spec(
        "mcp_find",
        f"Find more tools, on the user's MCP servers: {names}. "
        "A query (keywords or a tool's name) gives schemas; none lists the tools.",
        {},
        {"query": STRING, "server": STRING},
    )
    call = spec(
        "mcp_call",
        "Call a tool from mcp_find, named SERVER/TOOL.",
        {"tool": STRING},
        {"arguments": {"type": "object", "additionalProperties": True}},
    )
    return [Tool(find, _find, reads_only=True), Tool(call, _call)]


def _find(use: ToolUse) -> Result:
    session, servers = use.session, use.session.servers
    query = use.arguments.get("query", "").strip()
    session.emit(Progress("Asking the MCP servers"))
    if name := use.arguments.get("server") or servers.owner(query):
        listings = [servers.listing(name)]
    else:
        listings = servers.survey()
    ready = [listing for listing in listings if listing.state == "ready"]
    tools = [tool for listing in ready for tool in listing.tools]
    if found := matching_tools(query, tools):
        parts = [fitted(session, use.room, lambda chars: _matches(found, tools, chars))]
    else:
        parts = ["No tool matches. There are:"] * bool(query and ready)
        parts += map(_overview if len(listings) == 1 else _names, ready)
    parts += [_trouble(listing) for listing in listings if listing.state != "ready"]
    return Result("\n".join(parts), failed=not ready)


def _matches(found: Sequence[RemoteTool], tools: Sequence[RemoteTool], chars: int) -> str:
    """Whole schemas for as many as fit, and at least one.

    The names of the best one's siblings follow, since a query may not use the server's words.
    """
    shown: list[str] = []
    for entry in map(_entry, found[:_MOST_FOUND]):
        chars -= len(entry)
        if shown and chars < 0:
            break
        shown.append(entry)
    siblings = (tool for tool in tools if tool.server == found[0].server)
    ids = list(dict.fromkeys(tool.id for tool in (*found, *siblings)))
    if more := ids[len(shown) :][:_MOST_NAMED]:
        shown.append(f"Also: {', '.join(more)}")
    return "\n\n".join(shown)


def _entry(tool: RemoteTool) -> str:
    schema = json.dumps(tool.schema, ensure_ascii=False, separators=(",", ":"))
    return f"{tool.id}: {tool.description.strip()}\nArguments: {schema}"


def _names(listing: Listing) -> str:
    return f"{listing.server}: {', '.join(tool.name for tool in listing.tools) or 'no tools'}"


def _overview(listing: Listing) -> str:
    lines = [f"{tool.id}: {one_line(tool.description, _GIST_CHARS)}" for tool in listing.tools]
    if listing.instructions:
        lines.append(f"The server says: {one_line(listing.instructions, _ADVICE_CHARS)}")
    return "\n".join(lines) or _names(listing)


def _trouble(listing: Listing) -> str:
    if listing.state == "slow":
        return f"The server {listing.server} has not answered yet. Name it to wait for it."
    return f"The server {listing.server} is dead: {listing.problem}"


def _call(use: ToolUse) -> Result:
    servers, arguments = use.session.servers, use.arguments.get("arguments", {})
    tool_id = use.arguments["tool"]
    if not (owner := servers.owner(tool_id)):
        raise ToolError(f"Name the tool as SERVER/TOOL. The servers: {', '.join(servers.configs)}.")
    listing = servers.listing(owner)
    tool = _named(listing, tool_id)
    if missing := [name for name in tool.schema.get("required", ()) if name not in arguments]:
        raise ToolError(f"{_entry(tool)}\nMissing from `arguments`: {', '.join(missing)}.")
    detail = f"{tool.id}\n{json.dumps(arguments, ensure_ascii=False, indent=2)}"
    use.approve(Question("Call this MCP tool?", detail, scope=f"mcp:{tool.server}", keepable=True))
    result = servers.call(tool, arguments)
    return Result(_RESTARTED * listing.restarted + result.text, result.failed, images=result.images)


def _named(listing: Listing, tool_id: str) -> RemoteTool:
    """Only the exact name will do, since hooks go by that."""
    if listing.state != "ready":
        raise ToolError(_trouble(listing))
    tools = {tool.id: tool for tool in listing.tools}
    if tool_id not in tools:
        raise ToolError(f"There is no tool {tool_id}.{suggestion(tool_id, tools)}")
    return tools[tool_id]
