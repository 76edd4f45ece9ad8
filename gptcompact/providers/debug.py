"""The file that `--debug` writes: each request and each response, as lines of JSON."""

import json
import os
import re
import threading
import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from gptcompact.messages import Json
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.loose import parse_json

_SECRET_HEADER = re.compile("auth|key|cookie|secret|organization|project", re.IGNORECASE)
_PLAIN_REQUEST_HEADERS = ("accept", "anthropic-version", "content-type", "user-agent")
_IMAGE_DATA = re.compile(r'(?:(?<=;base64,)|(?<="data":"))[A-Za-z0-9+/=]{2000,}')
_numbers = count(1)
_lock = threading.Lock()


class DebugLog:
    """One file for the process, which all of its models share."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "debug" / f"{time.strftime('%Y-%m-%d')}-{os.getpid()}.jsonl"
        self.is_new = not self.path.exists()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)

    def request(self, endpoint: Endpoint, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """Returns the number that its response will bear."""
        number = next(_numbers)
        shown = {k: v if k in _PLAIN_REQUEST_HEADERS else "[hidden]" for k, v in headers.items()}
        text = _IMAGE_DATA.sub(lambda data: f"[{len(data[0])} characters]", body.decode())
        line = {"url": url, "headers": shown, "body": parse_json(endpoint.redact(text))}
        self._write({"type": "request", "number": number, **line})
        return number

    def response(
        self, endpoint: Endpoint, number: int, status: int, headers: Mapping[str, str], body: bytes
    ) -> None:
        shown = {k: endpoint.redact(v) for k, v in headers.items() if not _SECRET_HEADER.search(k)}
        text = endpoint.redact(body.decode(errors="replace"))
        line = {"status": status, "headers": shown, "body": text}
        self._write({"type": "response", "number": number, **line})

    def failure(self, endpoint: Endpoint, number: int, error: BaseException) -> None:
        self._write({"type": "failure", "number": number, "error": endpoint.redact(repr(error))})

    def _write(self, line: Json) -> None:
        with _lock, self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps({"time": round(time.time(), 3), **line}) + "\n")
