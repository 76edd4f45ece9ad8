"""One command line at work: with no terminal, in a session of its own, known to the warden."""

import os
import selectors
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from gptcompact.running import warden
from gptcompact.running.capture import Capture

_POLL_SECONDS = 0.05
_SETTLING_SECONDS = 0.1  # For the last output, which may pass through other processes.
_LINGERING_SECONDS = 0.4
_GLANCE_SECONDS = 0.001
_FIRST_PAUSE_SECONDS = 0.00002  # A command's pipes close just before it ends.
_CHUNK_BYTES = 1 << 20
# The command starts only once the warden knows it. If this program ends first, it never starts.
_GATE = 'read -r _ && exec "$@" <"$0"'
Listener = Callable[[bytes], None]  # Hears each chunk of output, and b"" in each pause.


class Child:
    """A running command. Without `stdin`, its two streams both go to `output`, in their order."""

    def __init__(
        self,
        command: str,
        cwd: Path,
        environment: Mapping[str, str],
        *,
        wrapper: Sequence[str] = (),
        stdin: bytes | None = None,
    ) -> None:
        self.output, self.errors = Capture(), Capture()
        if not cwd.is_dir():
            # Start in another folder that is gone, so that relative paths reach nothing.
            cwd = Path(tempfile.mkdtemp() if not wrapper else "/")
            command = command if wrapper else f'rmdir -- "$PWD" || exit; {command}'
        bash = shutil.which("bash")
        # With -p, bash reads no start-up file, and passes the environment on as it is.
        gate = [bash, "-p", "-c", _GATE] if bash else ["/bin/sh", "-c", _GATE]
        with ExitStack() as files:
            source, passed = os.devnull, []
            if stdin is not None:  # A file, since the command may never read it.
                file = files.enter_context(tempfile.TemporaryFile())
                file.write(stdin)
                file.seek(0)
                source, passed = f"/dev/fd/{file.fileno()}", [file.fileno()]
            waiting, opening = os.pipe()
            files.callback(os.close, waiting)
            files.callback(os.close, opening)
            self._process = subprocess.Popen(
                [*gate, source, *wrapper, bash or "/bin/sh", "-c", command],
                cwd=cwd,
                env=environment,
                stdin=waiting,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if passed else subprocess.STDOUT,
                pass_fds=passed,
                bufsize=0,
                start_new_session=True,
            )
            self.pid = self._process.pid
            warden.watch(self.pid)
            os.write(opening, b"\n")
        self._pipes = selectors.DefaultSelector()
        streams = ((self._process.stdout, self.output), (self._process.stderr, self.errors))
        for pipe, capture in streams:
            if pipe:
                self._pipes.register(pipe, selectors.EVENT_READ, capture)

    @property
    def code(self) -> int | None:
        """The exit code as a shell reports it, or None while the command itself runs."""
        code = self._process.poll()
        return code if code is None or code >= 0 else 128 - code

    def is_alive(self) -> bool:
        """Whether the command, or anything that it started, still runs."""
        return self.code is None or bool(warden.members([self.pid]))

    def lives_on(self) -> bool:
        """Like `is_alive`, but what is just ending, such as the sandbox itself, is waited for."""
        deadline = time.monotonic() + _LINGERING_SECONDS
        while alive := self.is_alive():
            if self.code is None or time.monotonic() > deadline:
                break
            time.sleep(_GLANCE_SECONDS)
        return alive

    def wait(self, seconds: float, listener: Listener | None = None) -> int | None:
        """Gather output until the command itself ends. None if the time ran out first."""
        deadline = time.monotonic() + seconds
        pause = _FIRST_PAUSE_SECONDS
        while self.code is None and (left := deadline - time.monotonic()) > 0:
            if self._pipes.get_map():
                self._read(min(left, _POLL_SECONDS), listener)
            else:
                time.sleep(min(left, pause))
                pause = min(2 * pause, _POLL_SECONDS)
        if (code := self.code) is not None:
            self.drain(_SETTLING_SECONDS, listener)
        return code

    def drain(self, seconds: float, listener: Listener | None = None) -> bool:
        """Gather output for this long at most. True once no more can come."""
        deadline = time.monotonic() + seconds
        while self._pipes.get_map() and (left := deadline - time.monotonic()) > 0:
            self._read(left, listener)
        return not self._pipes.get_map()

    def stop(self, listener: Listener | None = None) -> None:
        """End all its processes, and keep their last words."""
        warden.end([self.pid])
        self.drain(_SETTLING_SECONDS, listener)
        self.close()

    def close(self) -> None:
        """Whatever still runs is left to itself."""
        warden.release(self.pid)
        self._process.poll()
        self._pipes.close()
        for pipe in filter(None, (self._process.stdout, self._process.stderr)):
            pipe.close()

    def _read(self, seconds: float, listener: Listener | None) -> None:
        chunk = b""
        for key, _ in self._pipes.select(seconds):
            if chunk := os.read(key.fd, _CHUNK_BYTES):
                key.data.add(chunk)
            else:
                self._pipes.unregister(key.fd)
        if listener:
            listener(chunk)
