"""The client side of MCP. The SDK loads only when a server is first needed. See docs/mcp.md."""

from gptcompact.mcp.servers import Servers
from gptcompact.mcp.values import Listing, RemoteResult, RemoteTool

__all__ = ["Listing", "RemoteResult", "RemoteTool", "Servers"]
