"""Sending one request until it is answered, and remembering what the server turned out to take."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from gptcompact.events import Emit, Notice
from gptcompact.messages import Usage
from gptcompact.providers import catalogue
from gptcompact.providers.apis.reader import ReplyReader
from gptcompact.providers.exchange import ProviderError, Response
from gptcompact.providers.faults import Fault
from gptcompact.providers.left_out import images_in
from gptcompact.providers.recovery import Recovery
from gptcompact.providers.signatures import bound
from gptcompact.providers.wire import Attempt, Encoder, RequestBody
from gptcompact.text import NAME_CHARS, one_line
from gptcompact.tokens import BYTES_PER_TOKEN, MOST_CHARS_PER_TOKEN

if TYPE_CHECKING:
    from gptcompact.providers.transport import Transport

Bill = Callable[[Usage], None]  # Takes the usage of an attempt that gave no whole reply.

_MOST_PAUSES = 10


class Sender:
    """Sends the requests of one model."""

    def __init__(self) -> None:
        self._encoder = Encoder()
        self._accepted_images: set[int] = set()

    def send(
        self, attempt: Attempt, transport: "Transport", emit: Emit, bill: Bill
    ) -> tuple[Response, Attempt, RequestBody]:
        """The reply, with the attempt that got it and what that sent."""
        recovery = Recovery(attempt.request.attempts, self._accepted_images, emit)
        while True:
            body = self._encoder.encode(attempt)
            excess = len(body.data) - attempt.dialect.most_bytes
            if lighter := recovery.without_oldest_images(attempt, excess):
                attempt = lighter
                continue
            reader = attempt.endpoint.wire.reader(emit, attempt.dialect)
            try:
                response = self._reply(attempt, body, reader, transport, bill)
            except BaseException as error:  # Also Ctrl-C: what was written is billed all the same.
                guess = Usage(body.size // BYTES_PER_TOKEN) if reader.written else None
                spent = _priced(attempt, reader, _usage_so_far(reader, guess))
                if spent and spent.cost:
                    bill(Usage(cost=spent.cost))
                if not isinstance(error, Fault):
                    raise
                fault = error
            else:
                break
            attempt = recovery.after(fault, attempt, body, bool(reader.text or reader.thoughts))
        if body.totals.has_images:
            self._accepted_images = set(map(hash, images_in(attempt)))
        if response.finish == "filtered":
            reason = one_line(attempt.endpoint.redact(reader.reason), NAME_CHARS)
            emit(Notice(f"{attempt.endpoint.name} stopped the reply: {reason}.", "warning"))
        return response, attempt, body

    def _reply(
        self,
        attempt: Attempt,
        body: RequestBody,
        reader: ReplyReader,
        transport: "Transport",
        bill: Bill,
    ) -> Response:
        request, endpoint, sent = attempt.request, attempt.endpoint, body
        for _ in range(_MOST_PAUSES):
            _read(transport, attempt, sent, reader)
            message = reader.message(endpoint.name, endpoint.model, body.totals.call_ids)
            message, usage = bound(message, body.digest), _priced(attempt, reader, reader.usage)
            if reader.finish and reader.finish != "paused":
                sizes = (body.totals.characters, reader.written)
                return Response(message, reader.finish, usage, *sizes)
            bill(usage or Usage())
            reader.finish = reader.usage = None
            longer = replace(request, messages=[*request.messages, message])
            sent = self._encoder.encode(replace(attempt, request=longer, resumed=True))
        raise ProviderError(f"{endpoint.name} paused the reply {_MOST_PAUSES} times. Use /retry.")


def _read(transport: "Transport", attempt: Attempt, body: RequestBody, reader: ReplyReader) -> None:
    most = (body.cap or attempt.endpoint.reply_cap) * MOST_CHARS_PER_TOKEN
    try:
        with closing(transport.stream(attempt.endpoint, body.data)) as events:
            for event in events:
                reader.feed(event)
                if reader.written > most and not reader.finish:
                    reader.finish, reader.usage = "length", _usage_so_far(reader)
                    break
    except Fault:
        if reader.finish is None:  # Otherwise only the usage was lost.
            raise
    if reader.failure:
        raise reader.failure
    if reader.finish is None:
        raise Fault("the reply ended before it was finished", kind="transient")
    said = reader.usage.output - reader.thought_tokens if reader.usage else 0
    if reader.reason == "completed" and body.cap and said >= body.cap:
        reader.finish = "length"  # llama.cpp's Responses API calls every reply completed.


def _priced(attempt: Attempt, reader: ReplyReader, usage: Usage | None) -> Usage | None:
    if not usage or usage.cost is not None:
        return usage
    cost = catalogue.price(attempt.endpoint, usage, reader.cache_writes, reader.long_cache_writes)
    return replace(usage, cost=cost)


def _usage_so_far(reader: ReplyReader, otherwise: Usage | None = None) -> Usage | None:
    """Of a reply that broke off. What was reported by then counts only the input, as a rule."""
    usage = reader.usage or otherwise
    return usage and replace(usage, output=max(usage.output, reader.written // BYTES_PER_TOKEN))
