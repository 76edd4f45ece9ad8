"""A conversation that is open for writing: append to its newest log, or fork a new one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from zlib import crc32

from gptcompact.errors import Failure
from gptcompact.log.encoding import from_line, is_shallow, to_line, undone_json
from gptcompact.log.folder import Folder, MemoryFolder
from gptcompact.log.image_files import load_images, store_images
from gptcompact.log.reader import UNDONE_FILE, Log, log_name, read_newest
from gptcompact.log.records import FORMAT, Charge, Header, LogLine, State, StateChange
from gptcompact.messages import Message


class Conversation:
    """A named chain of logs. The newest holds the context."""

    def __init__(
        self, name: str, folder: Folder, release: Callable[[], None] = lambda: None
    ) -> None:
        self.name = name
        self.folder = folder
        self.close = release
        self._reload()
        if self.log.header.format < FORMAT and self.messages:
            self.fork("upgrade", self.messages)  # A log's lines are all of its header's format.

    @classmethod
    def start(
        cls, messages: Sequence[Message], state: State, reason: str = "new"
    ) -> "Conversation":
        """A nameless conversation in memory. `Store.save` puts it on disk."""
        folder = MemoryFolder()
        unplaced = [replace(message, id="") for message in messages]
        publish(folder, 1, Header(reason, now(), state), unplaced)
        return cls("", folder)

    @property
    def log(self) -> Log:
        if self._unsure:
            self._reload()
        return self._log

    @property
    def messages(self) -> Sequence[Message]:
        """The context."""
        return self.log.messages

    @property
    def state(self) -> State:
        return self.log.state

    @property
    def next_id(self) -> str:
        return f"{self.log.number}.{self.log.lines + 1}"

    @property
    def cache_key(self) -> str:
        """Tells a provider which requests belong together, without giving the name away."""
        return f"gptcompact-{crc32(self.name.encode()):08x}"

    @property
    def log_path(self) -> str:
        return str(self.folder.path / log_name(self.log.number)) if self.folder.path else ""

    def append(self, message: Message, whole: str | None = None) -> Message:
        """`whole` is the original text, when the message holds only a shortened form."""
        if whole is not None:
            self.folder.publish(f"{self.next_id}.txt", [whole.encode("utf-8", "replace")])
        if message.reasoning and not is_shallow(message.reasoning.data):
            message = replace(message, reasoning=None)  # The reply is worth more than this.
        self._write(replace(message, id=self.next_id, blob=whole is not None))
        return self.messages[-1]

    def update(self, **values: Any) -> None:
        self._write(StateChange(values))

    def charge(self, charge: Charge) -> None:
        self._write(charge)

    def fork(
        self, reason: str, messages: Iterable[Message], state: State | None = None, **header: Any
    ) -> None:
        """Start a new log with this context. A message without an id gets its first one here."""
        header.setdefault("parent", (self.log.number, self.log.lines))
        state = state or self.state
        number = self.log.number + 1
        opening = Header(
            reason, now(), replace(state, undone=()), undos=len(state.undone), **header
        )
        self.sync()
        if opening.undos != self.log.header.undos:
            self.folder.publish(UNDONE_FILE, [undone_json(state.undone)])
        self._unsure = True
        messages = list(messages)
        publish(self.folder, number, opening, messages)
        self._reload(messages)

    def sync(self) -> None:
        self.folder.sync(log_name(self.log.number))

    def _write(self, record: LogLine) -> None:
        log = self.log
        line = to_line(store_images(self.folder, record) if isinstance(record, Message) else record)
        stored = _read_back(line)
        if isinstance(stored, Message):
            stored = load_images(self.folder, stored)
        data = b"\n" + line if log.unterminated else line
        self._unsure = True
        self.folder.append(log_name(log.number), data, log.end)
        log.apply(stored)  # Memory holds exactly what a resume would read.
        log.end += len(data)
        log.unterminated = self._unsure = False

    def _reload(self, held: Iterable[Message] = ()) -> None:
        """The disk is the truth, so it settles a write that an error or Ctrl-C cut short."""
        self._log = read_newest(self.folder, held)
        self._unsure = False


def publish(folder: Folder, number: int, header: Header, messages: Iterable[Message]) -> None:
    opening = to_line(header)
    _read_back(opening)
    stored = [store_images(folder, message) for message in messages]
    placed = (m if m.id else replace(m, id=f"{number}.{n}") for n, m in enumerate(stored, 2))
    folder.publish(log_name(number), chain([opening], map(to_line, placed)))


def _read_back(line: bytes) -> LogLine:
    """A line that could not be read again would lock its owner out, so it is never written."""
    try:
        return from_line(line)
    except ValueError as error:
        raise Failure(f"A value cannot be stored ({error}). Nothing was changed.") from error


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
