"""`gptcompact mcp`."""

import click

from gptcompact.cli.stored import open_store


@click.command()
def mcp() -> None:
    """Let another agent search and read the stored conversations.

    This is an MCP server on standard input and output. It changes no conversation.

    \b
    Example, for the other agent's settings:
      {"mcpServers": {"history": {"command": "gptcompact", "args": ["mcp"]}}}
    """
    from gptcompact.cli.history_server import history_server

    history_server(open_store()).run()
