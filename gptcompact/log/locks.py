"""Locks on files. The operating system holds them, so that of a process that died frees itself."""

import fcntl
import os
from io import FileIO
from pathlib import Path


def lock(path: Path, *, wait: bool) -> FileIO:
    """Closing the result releases it. Raises BlockingIOError if another holds it, unless `wait`.

    Unlike `filelock`, it never makes the folder, which would bring back one that was just removed.
    """
    file = FileIO(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.stat()  # Its last holder may have removed the folder.
    except BaseException:
        file.close()
        raise
    return file
