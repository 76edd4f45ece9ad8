"""The REPL on a pseudo-terminal."""

import time

import pexpect

_WHERE_IS_THE_CURSOR = b"\x1b[6n"
_PROBE = b"^"  # The REPL draws none of its own.


class Repl:
    def __init__(self, program, command):
        self.started = time.perf_counter()
        path, *arguments = map(str, command)
        self.child = pexpect.spawn(
            path, arguments, echo=False, dimensions=(40, 100), maxread=1 << 16, **program.options
        )
        self.child.delaybeforesend = self.child.delayafterread = None

    def wait_for(self, text, keys=b"", patience=120):
        """Seconds from the launch until it is drawn. `keys` are pressed while nothing comes."""
        drawn = b""
        while text not in drawn:
            assert time.perf_counter() < self.started + patience, f"{text} was never drawn"
            drawn = drawn[-len(text) :] + self._read(keys)
        return time.perf_counter() - self.started

    def wait_until_it_takes_keys(self):
        """The terminal's echo is off, so only the program can show a key."""
        return self.wait_for(_PROBE, keys=_PROBE)

    def enter(self, line):
        self.child.send(b"\x15" + line + b"\r")  # Ctrl-U clears the probes.

    def leave(self):
        self.wait_until_it_takes_keys()
        self.enter(b"/exit")
        try:
            self.wait_for(b"\0the end")
        except pexpect.EOF:
            self.child.wait()

    def _read(self, keys):
        try:
            data = self.child.read_nonblocking(1 << 16, timeout=0.005)
        except pexpect.TIMEOUT:
            self.child.send(keys)
            return b""
        if _WHERE_IS_THE_CURSOR in data:
            self.child.send(b"\x1b[1;1R")
        return data
