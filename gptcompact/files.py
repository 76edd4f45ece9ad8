"""Reading and writing the user's own files."""

import os
from pathlib import Path
from typing import IO

from gptcompact.errors import LimitReached

MOST_INPUT_BYTES = 64 * 1024 * 1024


def read_limited(file: IO[bytes], name: str, most: int) -> bytes:
    data = file.read(most + 1)
    if len(data) > most:
        raise LimitReached(
            f"{name} is larger than the limit of {most >> 20} MB. Filter or split it."
        )
    return data


def replace_file(path: Path, data: bytes) -> None:
    """A full disk or a crash must not leave half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".gptcompact-{os.getpid()}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            file.write(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
