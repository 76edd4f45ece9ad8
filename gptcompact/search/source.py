"""A conversation's files as the index sees them: which have changed, and what they hold."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from zlib import crc32

from gptcompact.errors import Failure
from gptcompact.log.encoding import from_line
from gptcompact.log.folder import Folder, reported
from gptcompact.log.reader import Log, log_name, originals, read_header, whole
from gptcompact.messages import Message
from gptcompact.search.chapters import chapters_text

ECHO_TOOL = "recall"  # Its queries and results only repeat the history.
_BLOCK_BYTES = 2**16
_FILE = re.compile(r"([0-9]{1,6})(?:\.jsonl|\.([0-9]+)\.txt)")


@dataclass(frozen=True, slots=True)
class Stamp:
    """Changes whenever a log's files do."""

    log: str
    blobs: str  # In order, so that it only grows at its end while the log is appended to.


def stamps(folder: Folder) -> dict[int, Stamp]:
    """By log, newest first. No file is opened."""
    logs, blobs = {}, dict[int, list[str]]()
    files = (found for found in map(_FILE.fullmatch, folder.names()) if found)
    for file in sorted(files, key=lambda file: int(file[2] or 0)):
        if file[2]:
            blobs.setdefault(int(file[1]), []).append(_stamp(folder, file[0]))
        else:
            logs[int(file[1])] = _stamp(folder, file[0])
    return {n: Stamp(logs[n], "".join(blobs.get(n, ()))) for n in sorted(logs, reverse=True)}


def _stamp(folder: Folder, name: str) -> str:
    if folder.path is None:
        return f"{folder.size(name)};"
    try:
        status = os.stat(f"{folder.path}/{name}")  # noqa: PTH116 (a Path costs more than the call)
    except OSError:
        with reported("read", folder.path / name):
            raise
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns};"


class LogFile:
    """One log, read by byte ranges, so that the index can take it a piece at a time."""

    def __init__(self, folder: Folder, number: int) -> None:
        self._folder, self._number = folder, number
        self._header = read_header(folder, number)
        self._file = folder.open(log_name(number))
        self.close = self._file.close
        self.problem = ""
        self.end = self._file.seek(0, os.SEEK_END)
        start, last = next(self._lines_before(self.end), (0, b""))
        if not (last.endswith(b"\n") or self._message(start, last)):
            self.end, self.problem = start, ""  # A torn last line is no damage.

    def after(self, at: int) -> Iterator[tuple[int, Message | None]]:
        """For each line, where it ends and its message."""
        self._file.seek(at)
        while at < self.end and (line := self._file.readline(self.end - at)):
            yield at + len(line), self._message(at, line)
            at = self._file.seek(at + len(line))

    def before(self, at: int) -> Iterator[tuple[int, Message | None]]:
        """For each line, backwards, where it starts and its message."""
        return ((start, self._message(start, line)) for start, line in self._lines_before(at))

    def checksum(self, start: int, end: int, before: int = 0) -> int:
        """Of these bytes, going on from that of the bytes before them."""
        for block in self._blocks(start, end):
            before = crc32(block, before)
        return before

    def size(self, message: Message | None) -> int:
        """The text that a message has beside its line."""
        if not (message and message.blob and message.id.startswith(f"{self._number}.")):
            return 0
        try:
            return self._folder.size(f"{message.id}.txt")
        except Failure:
            return 0  # Reported when it is read.

    def searchable(self, messages: list[Message], start: int) -> list[Message]:
        """Of the messages that stand from byte `start` on, the new chapters and originals."""
        earlier = (m for _, m in self.before(start) if m and m.role != "tool")
        caller = next(earlier, None) if messages and messages[0].role == "tool" else None
        kept = list(_without_echoes(messages, caller))
        log = Log(self._number, self._header, self._header.state, kept)
        chapters = [
            replace(message, content=chapters_text(message.record))
            for message in kept
            if message.record and message.id.startswith(f"{self._number}.")
        ]
        return [*chapters, *map(self._whole, originals(log))]

    def _whole(self, message: Message) -> Message:
        try:
            return whole(self._folder, message)
        except Failure:
            self.problem = f"the whole text of {message.id} cannot be read"
            return message

    def _blocks(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, _BLOCK_BYTES):
            self._file.seek(at)
            yield self._file.read(min(_BLOCK_BYTES, end - at))

    def _lines_before(self, at: int) -> Iterator[tuple[int, bytes]]:
        reach = _BLOCK_BYTES
        while at > 0:
            start = self._file.seek(max(at - reach, 0))
            lines = BytesIO(self._file.read(at - start)).readlines()
            whole_lines = lines[1:] if start else lines  # The first may have begun earlier.
            for line in reversed(whole_lines):
                at -= len(line)
                yield at, line
            if not start:
                return
            reach = _BLOCK_BYTES if whole_lines else 2 * reach

    def _message(self, start: int, line: bytes) -> Message | None:
        try:
            record = from_line(line) if line.strip() else None
        except ValueError:
            if not self.problem:
                number = sum(block.count(b"\n") for block in self._blocks(0, start)) + 1
                self.problem = f"{log_name(self._number)}, line {number} is damaged"
            return None
        return record if isinstance(record, Message) else None


def _without_echoes(messages: list[Message], caller: Message | None) -> Iterator[Message]:
    for message in messages:
        if message.role != "tool":
            caller = message
            calls = tuple(call for call in message.calls if call.name != ECHO_TOOL)
            yield message if calls == message.calls else replace(message, calls=calls)
        elif not caller or (message.call_id, ECHO_TOOL) not in (
            (c.id, c.name) for c in caller.calls
        ):
            yield message
