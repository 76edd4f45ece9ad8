"""Drive the REPL on a pseudo-terminal and read its screen. Tests and scripts both use it.

with Term(chat_command(server)) as term:
    term.ready()
    term.enter("hello")
    term.see("Hello from the server.")
"""

import os
import time

import pexpect
import pyte

from tests.support.product import COMMAND, chat_arguments

UP, RIGHT, TAB, ENTER, ALT_ENTER = "\x1b[A", "\x1b[C", "\t", "\r", "\x1b\r"
LEFT, ESC = "\x1b[D", "\x1b"
PATIENCE = 60


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


def chat_command(server, *arguments):
    return [*COMMAND, *chat_arguments(server, *arguments)]


class Term:
    def __init__(self, command, *, columns=80, rows=24, env=None, cwd=None):
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self.raw = ""  # All that the program wrote.
        self._stream = pyte.Stream(self.screen)
        self.child = pexpect.spawn(
            command[0],
            command[1:],
            dimensions=(rows, columns),
            env={**os.environ, "TERM": "xterm-256color", "PYTHONUTF8": "1", **(env or {})},
            cwd=cwd,
            encoding="utf-8",
            codec_errors="replace",
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
        assert "Traceback" not in self.raw, self.text

    @property
    def rows(self):
        """The scrollback and the screen, without the empty rows at the end."""
        lines = [
            *self.screen.history.top,
            *(self.screen.buffer[y] for y in range(self.screen.lines)),
        ]
        rows = ("".join(line[x].data for x in range(self.screen.columns)) for line in lines)
        return "\n".join(row.rstrip() for row in rows).rstrip().split("\n")

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def cursor_row(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def style_of(self, text):
        """The last visible place of the text, as pyte's character with its `fg` and `bold`."""
        y, row = [(y, row) for y, row in enumerate(self.screen.display) if text in row][-1]
        return self.screen.buffer[y][row.index(text)]

    def send(self, keys):
        """All in one burst, as a paste or a program sends them."""
        data = keys.encode()
        while data:
            data = data[os.write(self.child.child_fd, data) :]

    def paste(self, text):
        self.send(f"\x1b[200~{text}\x1b[201~")

    def enter(self, line):
        self.send(line + ENTER)

    def resize(self, columns, rows=24):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def pump(self, seconds=0.05):
        """Show what has been written. False once the program has closed the terminal."""
        try:
            data = self.child.read_nonblocking(1 << 16, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            going = self.pump() and time.monotonic() < deadline
            assert going or condition(), f"Waited in vain for {what}:\n{self.text}"

    def see(self, text, times=1):
        self.until(lambda: self.text.count(text) >= times, repr(text))

    def ready(self, typed=""):
        """Wait for a prompt that holds this text, with its toolbar."""
        row = f"> {typed}".rstrip()
        self.until(lambda: self.cursor_row == row and " · " in "".join(self.rows[-2:]), repr(row))

    def ask(self, line, answer):
        """Send a line, and wait for an answer that is new on the screen and for the next prompt."""
        times = self.text.count(answer) + 1
        self.enter(line)
        self.see(answer, times)
        self.ready()

    def queue(self, line):
        """Enter a line during a turn, and wait until it is shown as queued."""
        self.enter(line)
        self.until(lambda: any(row.startswith("Queued") and line in row for row in self.rows), line)

    def ended(self):
        """Wait for the end. Returns the exit code."""
        self.until(lambda: not self.pump(), "the end")
        return self.child.wait()
