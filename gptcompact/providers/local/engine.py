"""Starting and stopping the process that serves a model."""

import json
import re
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from gptcompact.providers.exchange import ProviderError
from gptcompact.text import CAUSE_CHARS, decode, one_line


class Engine:
    """The llama.cpp process of one model."""

    def __init__(self, file: Path, window: int) -> None:
        self.key = secrets.token_urlsafe(24)
        self._file = file
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            start_new_session=True,  # Ctrl-C stops a reply, not the model.
        )
        settings = {"path": str(file), "window": window, "key": self.key}
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def url(self) -> str:
        """Waits until the model is loaded."""
        assert self._process.stdout
        if address := decode(self._process.stdout.readline()).strip():
            return f"{address}/v1"
        self._log.seek(0)
        errors = re.findall(r"(?:error|failed)\b.*", decode(self._log.read()))
        cause = one_line(errors[0], CAUSE_CHARS) if errors else "it stopped without a reason"
        raise ProviderError(
            f"llama.cpp could not load {self._file}: {cause}. Check that the file is whole,"
            " and that it fits in memory with its window (--context-window)."
        )

    def stop(self) -> None:
        with self._process, self._log:
            self._process.kill()
