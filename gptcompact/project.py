"""Which folders belong to the project that the user works in."""

from pathlib import Path


def project_folders(cwd: Path) -> list[Path]:
    """From `cwd` up to the root of its repository. Outside of one, only `cwd`."""
    upward = [cwd, *cwd.parents]
    root = next((folder for folder in upward if (folder / ".git").exists()), cwd)
    return upward[: upward.index(root) + 1]
