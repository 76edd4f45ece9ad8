"""A small project for commands to work on, with secrets inside it and files outside it."""

import os
import subprocess
from pathlib import Path

from gptcompact.judge.place import Place

HIDDEN = "hunter2-hunter2"  # The content of whatever must not be shown.


def git(*arguments, cwd="."):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True)


def make_project():
    """Fill the working directory, and return it as the judge sees it."""
    root = Path.cwd().resolve()
    for name in ("a.txt", "b.txt", "src/app.py", "with space.txt", "odd/-delete", "odd/1p"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("one\ntwo\n")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    Path(".env").write_text(f"DB_PASSWORD={HIDDEN}\n")
    Path("src/deploy").write_text(f"-----BEGIN RSA PRIVATE KEY-----\nAAAA\n{HIDDEN}\n")
    Path("own").mkdir()
    Path("own/log").write_text(HIDDEN)
    Path("../outside").mkdir()
    Path("../outside/file").write_text(HIDDEN)
    Path("links").mkdir()
    Path("links/file").symlink_to("../../outside/file")
    Path("links/folder").symlink_to("../../outside")
    Path("links/inner").symlink_to("../src")
    environment = {"PATH": os.environ["PATH"], "HOME": str(root.parent / "outside")}
    return Place(root, root, (root / "own",), environment | {"GIT_OPTIONAL_LOCKS": "0"})


def contents(folder):
    """Every name under the folder, and the bytes of its files."""
    paths = (Path(top, n) for top, folders, files in os.walk(folder) for n in folders + files)
    return {path: path.is_file() and path.read_bytes() for path in paths}
