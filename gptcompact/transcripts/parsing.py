"""From the bytes of JSON or JSONL to rows, one at a time, so that few are held at once."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import msgspec

from gptcompact.errors import Failure
from gptcompact.transcripts.rows import MAX_DEPTH, TOO_DEEP, Row, check_depth, numbered

UNKNOWN_FORMAT = (
    "The file holds no conversation in a known format. Give an export of ChatGPT or Claude.ai, "
    "a session of Claude Code, Codex, gptme or pi, or OpenAI messages."
)
_OPENING = re.compile(rb"\s*+(\[\s*+[\[{\]]|\{)?")
_NOT_UTF8 = "Bytes that are not UTF-8 were replaced. If that matters, save the file as UTF-8."
_LONGEST_NUMBER = 600  # Python refuses very long ones.


class Rows:
    """The items of a JSON array, one JSON object, or the lines of JSONL."""

    def __init__(self, data: bytes, progress: Callable[[float], None] = lambda share: None) -> None:
        self.warnings: list[str] = []  # Complete once all rows have been taken.
        self._progress = progress
        if (encoding := json.detect_encoding(data)).startswith("utf-8"):
            self._data = data.removeprefix(BOM_UTF8)
        else:
            self._data = data.decode(encoding, "replace").encode()

    def __iter__(self) -> Iterator[Row]:
        if not self._data or self._data.isspace():
            raise Failure("The transcript is empty. Give a JSON or JSONL file of messages.")
        opening = _OPENING.match(self._data)
        if not (opening and opening[1]):
            raise Failure(UNKNOWN_FORMAT)
        try:
            yield from self._lines() if opening[1] == b"{" else self._items()
        except RecursionError:
            raise Failure(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise Failure(
                f"The transcript is not valid JSON at line {error.lineno}, column {error.colno}. "
                "Check that it is the whole JSON or JSONL file that the other tool wrote."
            ) from None

    def _items(self) -> Iterator[Row]:
        try:
            items = msgspec.json.decode(self._data, type=list[msgspec.Raw])
        except msgspec.DecodeError:
            yield from numbered(self._parse(self._data))
            return
        for index, item in enumerate(items):
            self._progress(index / len(items))
            yield Row.of(self._parse(bytes(item), in_list=True), f"index {index}")

    def _lines(self) -> Iterator[Row]:
        file = BytesIO(self._data)
        lines = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
        for place, (number, line) in enumerate(lines):
            self._progress(file.tell() / len(self._data))
            try:
                yield Row.of(self._parse(line), f"line {number}")
            except json.JSONDecodeError:
                if not place:  # It is one object on several lines.
                    yield Row.of(self._parse(self._data), "the top level")
                elif any(lines):
                    raise Row({}, f"line {number}").malformed("it is not valid JSON") from None
                else:
                    self.warnings.append(f"The last line ({number}) is cut short and was left out.")
                return

    def _parse(self, data: bytes, *, in_list: bool = False) -> Any:
        try:
            value = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = self._parse_leniently(data)
        if data.count(b"[") + data.count(b"{") >= MAX_DEPTH:  # Fewer cannot nest that deeply.
            check_depth([value] if in_list else value)
        return value

    def _parse_leniently(self, data: bytes) -> Any:
        """Programs write NaN and halves of surrogate pairs, which msgspec refuses."""
        text = data.decode(errors="replace")
        value = json.loads(text, parse_int=lambda n: int(n) if len(n) < _LONGEST_NUMBER else n)
        if text.count("\ufffd") > data.count("\ufffd".encode()) and not self.warnings:
            self.warnings.append(_NOT_UTF8)
        return value
