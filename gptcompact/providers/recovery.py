"""What follows a failed attempt: the request is put another way, or sent again after a wait."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import replace
from random import uniform

from gptcompact.events import Emit, Notice, Retry
from gptcompact.providers import caps
from gptcompact.providers.addresses import owner_of
from gptcompact.providers.dialects import next_dialect
from gptcompact.providers.exchange import Overflow, ProviderError
from gptcompact.providers.faults import Fault, FaultKind
from gptcompact.providers.left_out import images_in, oldest, suspects
from gptcompact.providers.presets import ANTHROPIC
from gptcompact.providers.wire import Attempt, RequestBody, dialect_for

LONGEST_WAIT = 300  # A server that asks for more is reported at once.
_WAITS: dict[FaultKind, tuple[float, ...]] = {  # Seconds between attempts.
    "unreachable": (0.2, 0.5),
    "timeout": (1,),
    "transient": (0.1, 0.4, 1, 2, 4),
    "rate": (1, 2, 4, 8, 15, 30, 60, 60, 60),
}
_MOST_REFITS = 2
_REFUSALS = (0, 400, 404, 405, 415, 422, 500, 501)
_TOO_HEAVY = "The request is too heavy for the provider, so the oldest images are left out."
_BAD_IMAGE = "The provider refused an image, so that one is left out."
_NO_MESSAGES = "This server has no Messages API, so Chat Completions is used, with no cache."
_LEAST_OF_WAIT = 0.8  # Waits vary, so that many clients do not return at once.


class Recovery:
    """Handles the failures of one request."""

    def __init__(self, attempts: int, accepted_images: Set[int], emit: Emit) -> None:
        self._attempts_left = attempts - 1
        self._accepted_images = accepted_images
        self._emit = emit
        self._waits: Counter[FaultKind] = Counter()
        self._refits = 0
        self._was_unaffordable = False
        self._suspects: Iterator[frozenset[str]] | None = None
        self._suspected: frozenset[str] = frozenset()
        self._told = {""}

    def after(self, fault: Fault, attempt: Attempt, body: RequestBody, shown: bool) -> Attempt:
        """The next attempt. Raises if there is none. `shown`: listeners got some of a reply."""
        cap, size = body.cap or 0, len(body.data)
        smaller = self._with_lower_cap(fault, attempt, cap) or self._lighter(fault, attempt, size)
        outcome = (
            smaller or fault.overflow(attempt.endpoint, cap) or self._reworded(fault, attempt, cap)
        )
        if not outcome:
            self._wait(fault, attempt)
            return attempt
        if shown:
            self._emit(Retry(fault.cause(attempt.endpoint), 0))
        if isinstance(outcome, Overflow):
            raise outcome
        return outcome

    def without_oldest_images(self, attempt: Attempt, excess: int) -> Attempt | None:
        """None if the request has no bytes in excess, or no image left."""
        if excess <= 0 or not (images := images_in(attempt)):
            return None
        self._tell(_TOO_HEAVY)
        left_out = attempt.dialect.left_out | oldest(images, excess)
        return replace(attempt, dialect=replace(attempt.dialect, left_out=left_out))

    def _lighter(self, fault: Fault, attempt: Attempt, size: int) -> Attempt | None:
        if fault.is_too_heavy:
            attempt = replace(attempt, dialect=replace(attempt.dialect, most_bytes=size - 1))
        elif not fault.has_too_many_images:
            return None
        return self.without_oldest_images(attempt, 1)

    def _with_lower_cap(self, fault: Fault, attempt: Attempt, cap: int) -> Attempt | None:
        if not self._was_unaffordable and (
            lower := caps.affordable_cap(fault, cap or attempt.endpoint.reply_cap)
        ):
            self._was_unaffordable = True
            self._tell(f"The account's credit covers a reply of only {lower:,} tokens.")
        elif self._refits < _MOST_REFITS and (
            lower := caps.fitting_cap(fault, attempt.endpoint, cap)
        ):
            self._refits += 1
        else:
            return None
        return replace(attempt, request=replace(attempt.request, max_tokens=lower))

    def _reworded(self, fault: Fault, attempt: Attempt, cap: int) -> Attempt | None:
        if fault.status not in _REFUSALS or fault.kind in ("rate", "quota"):
            return None
        if moved := self._in_another_api(fault, attempt):
            return moved
        if fault.wants_responses and attempt.endpoint.api == "chat":
            return None  # Going on without tools would hide the way out.
        _keep_the_users_settings(fault, attempt)
        if change := next_dialect(fault, attempt, cap):
            self._tell(change[1])
            return replace(attempt, dialect=change[0])
        return self._without_a_suspect(attempt) if fault.says("image|vision|multi-?modal") else None

    def _in_another_api(self, fault: Fault, attempt: Attempt) -> Attempt | None:
        endpoint = attempt.endpoint
        if endpoint.api_is_fixed:
            return None
        no_such_path = fault.status in (404, 405) and not fault.says("model")
        if endpoint.api == "chat" and fault.wants_responses:
            endpoint = replace(endpoint, api="responses", api_is_fixed=True)
        elif (
            endpoint.api == "messages" and no_such_path and owner_of(endpoint.url) is not ANTHROPIC
        ):
            endpoint = replace(endpoint, api="chat", api_is_fixed=True)
            self._tell(_NO_MESSAGES)
        else:
            return None
        return replace(attempt, endpoint=endpoint, dialect=dialect_for(endpoint))

    def _without_a_suspect(self, attempt: Attempt) -> Attempt | None:
        self._suspects = self._suspects or suspects(images_in(attempt), self._accepted_images)
        if not (chosen := next(self._suspects, None)):
            return None
        self._tell(_BAD_IMAGE)
        left_out = (attempt.dialect.left_out - self._suspected) | chosen
        self._suspected = chosen
        return replace(attempt, dialect=replace(attempt.dialect, left_out=left_out))

    def _wait(self, fault: Fault, attempt: Attempt) -> None:
        waits = _WAITS.get(fault.kind, ())[self._waits[fault.kind] :]
        if not waits or self._attempts_left <= 0 or (fault.wait or 0) > LONGEST_WAIT:
            raise fault.error(attempt.endpoint)
        self._attempts_left -= 1
        self._waits[fault.kind] += 1
        delay = (
            round(waits[0] * uniform(_LEAST_OF_WAIT, 1), 2) if fault.wait is None else fault.wait
        )
        self._emit(Retry(fault.cause(attempt.endpoint), delay))
        time.sleep(delay)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._emit(Notice(text, "warning"))


def _keep_the_users_settings(fault: Fault, attempt: Attempt) -> None:
    """Raise if the server refused one of them, as the request must not go on without it."""
    endpoint, controls = attempt.endpoint, attempt.endpoint.controls
    if fault.kind != "refused" or fault.says("signature|bound to a different"):
        return
    refusal = f"{endpoint.name}: {fault.cause(endpoint)}."
    for name, value in controls.options.items():
        if value is not None and fault.says(rf"\b{re.escape(name)}\b"):
            raise ProviderError(f"{refusal} Change that option, or clear it with -o {name}=null.")
    if controls.effort and fault.says(r"effort|budget_tokens|thinking.{0,30}disabled"):
        raise ProviderError(
            f"{refusal} Pick another effort, or clear it with --effort default or /effort default."
        )
