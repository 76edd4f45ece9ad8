"""One model on one server."""

import threading
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from gptcompact.config import ModelChoice, Settings
from gptcompact.errors import Failure
from gptcompact.events import Emit, Notice, Retry
from gptcompact.messages import Usage
from gptcompact.providers import catalogue
from gptcompact.providers.controls import effort_to_send
from gptcompact.providers.debug import DebugLog
from gptcompact.providers.dialects import NO_TOOLS
from gptcompact.providers.discovery import SMALL_DEFAULT, ServerFacts, ServerProbe, expected
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import Limits, Overflow, Request, Response
from gptcompact.providers.presets import ANTHROPIC
from gptcompact.providers.routing import full_name
from gptcompact.providers.sender import Bill, Sender
from gptcompact.providers.truncation import TruncationCheck
from gptcompact.providers.wire import Attempt, RequestBody, dialect_for
from gptcompact.tokens import USUAL_CHARS_PER_TOKEN

if TYPE_CHECKING:
    from gptcompact.providers.transport import Transport

# When nobody tells. An overflow corrects a guess that is too high; nothing corrects a low one.
ASSUMED_LOCAL = 32_768
ASSUMED_HOSTED = 128_000


class Model:
    """A model that can be asked, with what has been learnt of its server."""

    def __init__(
        self, endpoint: Endpoint, choice: ModelChoice, settings: Settings, debug: DebugLog | None
    ) -> None:
        self.choice = choice  # If no model was named, it is complete after `limits` or `ask`.
        self._endpoint = endpoint
        self._settings = settings
        self._dialect = dialect_for(endpoint)
        self._limits: Limits | None = None
        self._probe: ServerProbe | None = None
        self._facts: ServerFacts | None = None
        self._transport: Transport | None = None
        self._debug = debug
        self._sender = Sender()
        self._truncation = TruncationCheck()
        self._lock = threading.RLock()

    @property
    def label(self) -> str:
        endpoint = self._endpoint
        return "/".join(filter(None, (endpoint.prefix, endpoint.model))) or endpoint.name

    @property
    def address(self) -> str:
        return self._endpoint.address

    @property
    def is_local(self) -> bool:
        return self._endpoint.is_private or expected(self._endpoint).single_slot

    @property
    def single_slot(self) -> bool:
        """Asks a local server of unknown kind, unless `limits` already has."""
        if self._known.single_slot or self._endpoint.preset.hosted or not self.is_local:
            return self._known.single_slot
        return self._discover(lambda _: None).single_slot

    @property
    def takes_tools(self) -> bool:
        """False once the server is known to refuse them. They are then left out of requests."""
        return self._dialect.tools

    @property
    def reply_cap(self) -> int:
        """The most tokens in a reply, unless a request has its own cap."""
        return self._endpoint.reply_cap

    @property
    def has_users_cap(self) -> bool:
        return bool(self._endpoint.controls.max_reply)

    def price(self, usage: Usage) -> float | None:
        return catalogue.price(self._endpoint, usage)

    def limits(self, emit: Emit) -> Limits:
        if window := self.choice.context_window:
            return Limits(window, window, "flag")
        with self._lock:
            self._limits = limits = self._limits or self._find_limits(emit)
            if self._probe and self._probe.unreachable:  # It may be up by the next prompt.
                self._limits = self._probe = self._facts = None
            return limits

    def set_effort(self, effort: str, emit: Emit) -> None:
        self.choice = replace(self.choice, effort=effort)
        controls = replace(self._endpoint.controls, effort=effort_to_send(effort))
        self._endpoint = replace(self._endpoint, controls=controls)
        self.warn_of_ignored_effort(emit)

    def warn_of_ignored_effort(self, emit: Emit) -> None:
        endpoint = self._endpoint
        if endpoint.controls.effort and endpoint.preset is ANTHROPIC and endpoint.api == "chat":
            emit(Notice("Anthropic ignores an effort in this API. Use --api messages.", "warning"))

    def warm(self) -> None:
        """Do the slow imports now. Whatever fails here fails again in `ask`, and is told there."""
        with suppress(Failure):
            self._connection()
        self.price(Usage())

    def ask(self, request: Request, emit: Emit, bill: Bill = lambda _: None) -> Response:
        """`bill` is told what the attempts cost that broke off."""
        self._prepare(emit)
        if request.schema and request.tools and self._schema_blocks_tools(emit):
            request = replace(request, schema=None)
        first = Attempt(request, self._endpoint, self._dialect, self._real_window)
        response, last, body = self._sender.send(first, self._connection(), emit, bill)
        if self._dialect is first.dialect:  # Unless another thread was first.
            self._dialect = last.dialect
        if (api := last.endpoint.api) != first.endpoint.api:
            self._endpoint = replace(self._endpoint, api=api, api_is_fixed=True)
            self.choice = replace(self.choice, api=api)
        if response.usage and not self._endpoint.preset.hosted:
            self._check_whole(body, response.usage.input, emit)
        return response

    def close(self) -> None:
        transport, self._transport, self._probe = self._transport, None, None
        if transport:
            transport.close()

    @property
    def _real_window(self) -> int | None:
        """A small stated window may only be meant to keep the context short."""
        if stated := self.choice.context_window:
            return stated if stated > 2 * self.reply_cap else None
        return self._limits.window if self._limits and self._limits.source != "assumed" else None

    def _schema_blocks_tools(self, emit: Emit) -> bool:
        return not self._endpoint.preset.hosted and self._discover(emit).schema_blocks_tools

    def _check_whole(self, body: RequestBody, reported: int, emit: Emit) -> None:
        suspect, sent = self._known.truncates, len(body.data)
        cut = self._truncation.is_cut(body.totals.fewest_tokens, sent, reported, suspect=suspect)
        if not cut and suspect and self._truncation.has_stalled(sent, reported):
            window = self._discover(emit).window
            cut = window is not None and body.totals.characters // USUAL_CHARS_PER_TOKEN > window
        if not cut:
            return
        text = f"{self._endpoint.name} dropped part of the request and read {reported:,} tokens"
        emit(Retry(text, 0))
        found = self._discover(emit)
        limit = found.window if found.truncates and found.window else self._truncation.most
        raise Overflow(f"{text}. Give its real window with --context-window.", limit)

    def _prepare(self, emit: Emit) -> None:
        """Make sure that there is a model to ask."""
        if self._endpoint.model:
            return
        with self._lock:
            try:
                self._endpoint = replace(self._endpoint, model=self._prober().only_model())
            except Failure:
                self._probe = None  # The server may be up by the next prompt.
                raise
            self.choice = replace(self.choice, name=full_name(self._endpoint, self._settings))

    def _find_limits(self, emit: Emit) -> Limits:
        self._prepare(emit)
        import_transport()  # First: the catalogue shares the SDK's imports, and this way is faster.
        if self._endpoint.preset.hosted and (listed := catalogue.limits(self._endpoint)):
            return listed
        found = self._discover(emit)
        if found.window:
            return Limits(found.window, found.window, "server")
        if found.truncates:
            return Limits(SMALL_DEFAULT, SMALL_DEFAULT, "assumed")
        guess = ASSUMED_LOCAL if self.is_local else ASSUMED_HOSTED
        return catalogue.limits(self._endpoint) or Limits(guess, guess, "assumed")

    @property
    def _known(self) -> ServerFacts:
        return self._facts or expected(self._endpoint)

    def _discover(self, emit: Emit) -> ServerFacts:
        with self._lock:
            if self._facts is None:
                self._facts = self._prober().facts(self._endpoint.model, emit)
                if not self._facts.tools:
                    self._dialect = replace(self._dialect, tools=False)
                    emit(Notice(NO_TOOLS, "warning"))
            return self._facts

    def _prober(self) -> ServerProbe:
        self._probe = self._probe or ServerProbe(self._endpoint, self._connection())
        return self._probe

    def _connection(self) -> "Transport":
        from gptcompact.providers.transport import Transport

        with self._lock:
            self._transport = self._transport or Transport(self._endpoint, self._debug)
            return self._transport


def import_transport() -> None:
    import_module("gptcompact.providers.transport")
