"""Settings, and where they and the data live."""

from gptcompact.config.paths import Paths, find_paths, working_directory
from gptcompact.config.settings import ModelChoice, Settings
from gptcompact.config.tables import HookCommand, McpServer, ProviderConfig

__all__ = [
    "HookCommand",
    "McpServer",
    "ModelChoice",
    "Paths",
    "ProviderConfig",
    "Settings",
    "find_paths",
    "working_directory",
]
