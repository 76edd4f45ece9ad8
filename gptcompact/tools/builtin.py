"""The program's own tools."""

from gptcompact.tools.editing import EDIT, WRITE
from gptcompact.tools.files import READ
from gptcompact.tools.progress import COMPLETE, NEW_SESSION, TODO
from gptcompact.tools.recall import RECALL
from gptcompact.tools.registry import Tool
from gptcompact.tools.shell import JOB, SHELL


def builtin_tools() -> dict[str, Tool]:
    tools = (SHELL, JOB, READ, WRITE, EDIT, RECALL, TODO, COMPLETE, NEW_SESSION)
    return {tool.spec.name: tool for tool in tools}
