"""A model whose server is started when it is first needed."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from gptcompact.config import ModelChoice, ProviderConfig, Settings
from gptcompact.errors import UsageFailure
from gptcompact.events import Ask, Emit, Notice, Progress
from gptcompact.messages import Usage
from gptcompact.providers.controls import controls_of
from gptcompact.providers.debug import DebugLog
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import Limits, Request, Response
from gptcompact.providers.local import weights
from gptcompact.providers.local.engine import Engine
from gptcompact.providers.model import Model, import_transport
from gptcompact.providers.presets import OTHER
from gptcompact.providers.routing import LOCAL
from gptcompact.providers.sender import Bill

WINDOW = 16_384
TINY_BYTES = 10**9  # A smaller model loses the thread early, and may never stop writing.
TINY_WINDOW = 4096
TINY_REPLY = 400
_WINDOW_VARIABLE = "GPTCOMPACT_LOCAL_WINDOW"


class LocalModel(Model):
    """A GGUF model on this machine."""

    def __init__(
        self, choice: ModelChoice, settings: Settings, debug: DebugLog | None, ask: Ask
    ) -> None:
        self._source = source = weights.locate(choice.name)
        if not all(map(find_spec, ("xllamacpp", "huggingface_hub"))):
            raise UsageFailure("Local models need an extra. In a clone: pip install '.[local]'")
        self._wanted = _window_from_environment() or choice.context_window
        self._ask = ask
        self._engine: Engine | None = None
        self._reply_cap = 0
        self._tiny = False
        short = source.stem if isinstance(source, Path) else source.name.partition("/")[2]
        controls = controls_of(choice, settings.providers.get(LOCAL, ProviderConfig()).options)
        endpoint = Endpoint(OTHER, "http://127.0.0.1", short, prefix=LOCAL, controls=controls)
        choice = replace(choice, name=f"{LOCAL}/{source}", base_url="", api=None)
        super().__init__(endpoint, choice, settings, debug)

    @property
    def single_slot(self) -> bool:
        return True

    def price(self, usage: Usage) -> None:
        return None

    def limits(self, emit: Emit) -> Limits:
        self._prepare(emit)  # Even with a stated window, so that `takes_tools` is known.
        return super().limits(emit)

    def warm(self) -> None:
        import_transport()

    def ask(self, request: Request, emit: Emit, bill: Bill = lambda _: None) -> Response:
        self._prepare(emit)
        wanted = self._endpoint.controls.max_reply
        cap = min(
            request.max_tokens or wanted or self._reply_cap, max(wanted or 0, self._reply_cap)
        )
        response = super().ask(replace(request, max_tokens=cap), emit, bill)
        ran_on = response.finish == "length" and response.usage and response.usage.output >= cap
        if (
            self._tiny and ran_on and not (request.max_tokens or wanted)
        ):  # No answer of worth was lost.
            emit(Notice(f"This tiny model ran on, and was stopped at {cap} tokens.", "warning"))
            return replace(response, finish="stop")
        return response

    def close(self) -> None:
        super().close()
        if self._engine:
            self._engine.stop()
        self._engine = self._facts = None

    def _prepare(self, emit: Emit) -> None:
        """Start the server, or start it again if it died."""
        with self._lock:
            if self._engine and self._engine.running:
                return
            self.close()
            source = self._source
            file = source if isinstance(source, Path) else weights.fetch(source, self._ask, emit)
            emit(Progress(f"Loading {file.name}"))
            try:
                self._start(file, emit)
            except BaseException:
                self.close()
                raise

    def _start(self, file: Path, emit: Emit) -> None:
        self._tiny = tiny = file.stat().st_size < TINY_BYTES and "-of-" not in file.name
        window = self._wanted or (TINY_WINDOW if tiny else WINDOW)
        window = min(window, weights.trained_window(file) or window)
        self._reply_cap = min(window // 4, TINY_REPLY) if tiny else window // 2
        self._engine = engine = Engine(file, window)
        import_transport()  # While the model loads.
        self._endpoint = replace(self._endpoint, url=engine.url(), key=engine.key)
        self._discover((lambda _: None) if tiny else emit)  # Nobody expects a toy to call tools.


def _window_from_environment() -> int | None:
    text = os.environ.get(_WINDOW_VARIABLE, "").strip()
    if text and not (text.isdecimal() and len(text) < 10):
        raise UsageFailure(f"{_WINDOW_VARIABLE} must be a number of tokens, such as 8192.")
    return int(text) if text else None
