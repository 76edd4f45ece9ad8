"""Read the logs of a conversation. Reading needs no lock and changes nothing."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gptcompact.errors import Failure
from gptcompact.log.encoding import NewerFormat, from_line, undone_from
from gptcompact.log.folder import Folder
from gptcompact.log.image_files import load_images
from gptcompact.log.records import Charge, Header, IdRange, LogLine, State, StateChange
from gptcompact.messages import MESSAGE_ID, Message, position
from gptcompact.text import decode
from gptcompact.tokens import Count, message_size

UNDONE_FILE = "undone.json"
_LOG_NAME = re.compile(r"([0-9]{6})\.jsonl")


@dataclass
class Log:
    """One log, as far as it has been read or written."""

    number: int
    header: Header
    state: State
    messages: list[Message] = field(default_factory=list)
    lines: int = 1
    end: int = 0  # The byte after the last whole record.
    unterminated: bool = False  # That record lacks its newline.
    # The provider's last count, and how many of the messages it covers.
    reported: tuple[int, int] | None = None
    _totals: dict[Count, list[int]] = field(default_factory=dict, compare=False)

    def line_of(self, record: LogLine | None) -> int:
        """The line that a message of this log was written on, wherever an editor has moved it."""
        if isinstance(record, Message) and record.id.startswith(f"{self.number}."):
            return position(record.id)[1]
        return 0

    def totals(self, count: Count) -> list[int]:
        """The size of the first n messages, for each n. A message is counted once."""
        totals = self._totals.setdefault(count, [0])
        for message in self.messages[len(totals) - 1 :]:
            totals.append(totals[-1] + message_size(message, count))
        return totals

    def apply(self, record: LogLine | None) -> None:
        self.lines = max(self.lines + 1, self.line_of(record))
        match record:
            case Message():
                self.messages.append(record)
            case StateChange(values):
                self.state = replace(self.state, **values)
                if "scale" in values:  # It is set when an overflow has proved the count wrong.
                    self.reported = None
            case Charge(purpose, usage, reported):
                self.state = replace(self.state, spent=self.state.spent + usage)
                if purpose == "summary":
                    total = self.state.spent_on_summaries + usage
                    self.state = replace(self.state, spent_on_summaries=total)
                if reported:
                    self.reported = usage.input, len(self.messages)
                elif purpose == "chat" and usage.input:  # Its earlier counts are doubtful too.
                    self.reported = None


def log_name(number: int) -> str:
    return f"{number:06}.jsonl"


def log_numbers(folder: Folder) -> list[int]:
    return sorted(int(found[1]) for found in map(_LOG_NAME.fullmatch, folder.names()) if found)


def read_header(folder: Folder, number: int) -> Header:
    header = _parse(folder, number, 1, folder.first_line(log_name(number)))
    assert isinstance(header, Header)
    return header


def read_log(
    folder: Folder, number: int, last_line: int | None = None, held: Iterable[Message] = ()
) -> Log:
    """With `last_line`, it ends before the first message that was added after that line.

    A message that equals one of those `held` is that very one, and takes no memory again.
    """
    known = {message.id: message for message in held}

    def prepare(message: Message) -> Message:
        message = load_images(folder, message)
        return known[message.id] if known.get(message.id) == message else message

    return _read(folder, number, prepare, last_line)


def _read(
    folder: Folder, number: int, prepare: Callable[[Message], Message], last_line: int | None = None
) -> Log:
    lines = _whole_lines(folder, number)
    line = next(lines, b"")
    header = _parse(folder, number, 1, line)
    assert isinstance(header, Header)
    log = Log(number, header, header.state, end=len(line), unterminated=line[-1:] != b"\n")
    for line_number, line in enumerate(lines, 2):
        record = None if line.isspace() else _parse(folder, number, line_number, line)
        if last_line is not None and log.line_of(record) > last_line:
            break
        log.apply(prepare(record) if isinstance(record, Message) else record)
        log.end, log.unterminated = log.end + len(line), line[-1:] != b"\n"
    return log


def read_newest(folder: Folder, held: Iterable[Message] = ()) -> Log:
    numbers = log_numbers(folder)
    if not numbers:
        raise Failure(f"{folder.path} holds no log. Restore its files, or remove the folder.")
    log = read_log(folder, numbers[-1], held=held)
    log.state = replace(log.state, undone=with_undone(folder, log.header).undone)
    return log


def with_undone(folder: Folder, newest: Header) -> State:
    """The newest header's state, with the undone ranges, which a header of format 2 only counts."""
    if not newest.undos:
        return newest.state
    undone: tuple[IdRange, ...] = ()
    with suppress(Failure, ValueError, RecursionError):
        undone = undone_from(folder.read(UNDONE_FILE))[: newest.undos]
    if len(undone) < newest.undos:  # The file is lost or damaged, but it only spares this walk.
        headers = ((number, read_header(folder, number)) for number in log_numbers(folder))
        undos = ((h.parent, number) for number, h in headers if h.reason == "undo" and h.parent)
        undone = tuple(((log, line + 1), (number, 0)) for (log, line), number in undos)
    return replace(newest.state, undone=undone)


def is_undone(state: State, message_id: str) -> bool:
    return bool(state.undone) and bisect(state.undone_edges, position(message_id)) % 2 == 1


def originals(log: Log) -> Iterator[Message]:
    """The history that this log added: no copies from its parent, and nothing made from them."""
    prefix = f"{log.number}."
    for message in log.messages:
        derived = message.role == "system" or message.kind in ("hint", "record")
        if message.id.startswith(prefix) and not derived:
            yield message


def history(folder: Folder, state: State, first_log: int = 1) -> Iterator[Message]:
    """Every original message that was not undone, oldest first."""
    for number in log_numbers(folder):
        if number >= first_log:
            for message in originals(_read(folder, number, lambda stored: stored)):
                if not is_undone(state, message.id):
                    yield load_images(folder, message)  # Only now, and not for every copy.


def history_backwards(folder: Folder, state: State) -> Iterator[Message]:
    """The same, newest first. A log is read only when it is reached."""
    for number in reversed(log_numbers(folder)):
        for message in reversed(list(originals(read_log(folder, number)))):
            if not is_undone(state, message.id):
                yield message


def find(folder: Folder, state: State, message_id: str) -> Message | None:
    if not MESSAGE_ID.fullmatch(message_id) or is_undone(state, message_id):
        return None
    number = position(message_id)[0]
    if not folder.has(log_name(number)):
        return None
    return next(
        (m for m in messages_holding(folder, number, f'"{message_id}"') if m.id == message_id), None
    )


def messages_holding(folder: Folder, number: int, mark: str) -> Iterator[Message]:
    """The messages of a log whose JSON holds this text. It spares parsing the others."""
    wanted = mark.encode("utf-8", "replace")
    for line, text in enumerate(_whole_lines(folder, number), 1):
        if wanted in text and isinstance(record := _parse(folder, number, line, text), Message):
            yield load_images(folder, record)


def whole(folder: Folder, message: Message) -> Message:
    """The message with all of its text, where the log holds only a shortened form."""
    if not message.blob:
        return message
    content = decode(folder.read(f"{message.id}.txt"))
    return replace(message, content=content, blob=False, tokens=0)


def _whole_lines(folder: Folder, number: int) -> Iterator[bytes]:
    """A write that was cut short leaves a last line with no newline, which is no record."""
    for line in folder.lines(log_name(number)):
        if not line.endswith(b"\n"):
            with suppress(ValueError):
                from_line(line)
                yield line
            return  # A writer may be adding the rest of it.
        yield line


def _parse(folder: Folder, number: int, line_number: int, line: bytes) -> LogLine:
    try:
        record = from_line(line)
        if isinstance(record, Header) != (line_number == 1):
            raise ValueError("a log has one header, on its first line")
    except ValueError as error:
        where = f"{folder.path}/{log_name(number)}, line {line_number}"
        if isinstance(error, NewerFormat):
            raise Failure(f"Cannot read {where}: {error}. Upgrade gptcompact.") from error
        way_out = "move the file away" if line_number == 1 else "leave the line empty to skip it"
        raise Failure(f"{where} is damaged. Nothing was changed; mend it, or {way_out}.") from error
    return record
