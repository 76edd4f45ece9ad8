"""End the processes of commands, even if this program is killed outright.

Each command leads a session of its own. A tiny shell, the warden, is told the sessions that are
alive. Its pipe closes when this program ends in any way, and it then runs this file to end them.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache

_GRACE_SECONDS = 1.0  # For a server to tidy up, before it is killed.
_POLL_SECONDS = 0.01
_SCRIPT = 'while read -r line; do alive=$line; done; [ -z "$alive" ] || exec "$0" -P "$1" $alive'
_watched: set[int] = set()
_lock = threading.Lock()


def watch(leader: int) -> None:
    with _lock:
        _watched.add(leader)
        _tell_warden()


def release(leader: int) -> None:
    with _lock:
        _watched.discard(leader)
        _tell_warden()


def members(leaders: Collection[int]) -> list[int]:
    """The live processes of these sessions. A group would miss some: `timeout` starts its own."""
    import psutil

    found = []
    for pid in psutil.pids():
        try:  # Not `suppress`, which costs more than the question, after every command.
            if os.getsid(pid) in leaders and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
        except (OSError, psutil.Error):
            continue
    return found


def end(leaders: Collection[int]) -> None:
    """Ask their processes to end, then kill those that stay."""
    try:
        _send(signal.SIGTERM, members(leaders))
        deadline = time.monotonic() + _GRACE_SECONDS
        while members(leaders) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    finally:
        killed: set[int] = set()
        while left := set(members(leaders)) - killed:  # One may have forked meanwhile.
            _send(signal.SIGKILL, left)
            killed |= left


def _send(number: int, pids: Collection[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _tell_warden() -> None:
    if _warden().poll() is not None:  # A command has killed it.
        _warden.cache_clear()
    pipe = _warden().stdin
    assert pipe
    with suppress(BrokenPipeError):
        pipe.write(" ".join(map(str, _watched)).encode() + b"\n")


@cache
def _warden() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, sys.executable, __file__],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,  # Out of reach of the terminal's signals.
    )


if __name__ == "__main__":
    end({int(word) for word in sys.argv[1:]})
