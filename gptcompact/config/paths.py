"""The program's folders."""

import os
from dataclasses import dataclass
from pathlib import Path

from gptcompact.errors import Failure

APP = "gptcompact"


@dataclass(frozen=True)
class Paths:
    """The folders for settings, for conversations, and for what can be made again."""

    config: Path
    data: Path
    cache: Path

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def private(self) -> tuple[Path, ...]:
        """The folders that no tool may touch unasked, with their links resolved."""
        return tuple(folder.resolve() for folder in (self.config, self.data, self.cache))

    def is_private(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self.private))


def working_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Failure("The working directory has been deleted. Change to another one.") from None


def find_paths() -> Paths:
    if moved := os.environ.get("GPTCOMPACT_HOME"):
        home = Path(os.path.expanduser(moved)).absolute()  # noqa: PTH111  # Path's raises on "~x".
        return Paths(home, home, home / "cache")
    import platformdirs

    folders = platformdirs.PlatformDirs(APP, appauthor=False)
    return Paths(folders.user_config_path, folders.user_data_path, folders.user_cache_path)
