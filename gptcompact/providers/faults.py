"""A failed attempt, and what the many wordings of failure mean."""

import re
from typing import Any, Literal

from gptcompact.messages import Json
from gptcompact.providers.endpoint import Endpoint
from gptcompact.providers.exchange import Overflow, ProviderError
from gptcompact.providers.loose import count, dig, objects, parse_json, string
from gptcompact.providers.presets import LMSTUDIO, OLLAMA
from gptcompact.text import CAUSE_CHARS, one_line

FaultKind = Literal["unreachable", "timeout", "transient", "rate", "quota", "refused"]

_READ = 4_000  # Characters of an error that are looked at.
_NUMBER = r"(\d[\d,]{0,14})"
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceed(s|ed)? (the |this )?(model'?s? |available |maximum )*(context|token limit)"
    r"|exceed the configured limit|exceeds the maximum number of tokens"
    r"|reduce the length of the (messages|prompt)|context length of only|n_keep.{1,20}>= n_ctx"
    r"|(greater|longer) than the (model's )?(context length|maximum model length)"
    r"|context (size|length|window) (has been |is |was )?exceeded|input is too long"
    r"|maximum prompt length|prompt too long|input tokens exceeded|too_many_(prompt_)?tokens"
    r"|context window exceeds limit|token count of [\d,]+ exceeds the limit"
)
_LIMITS = (
    r"maximum (?:context|prompt) length (?:is |of |\()N",
    r"(?:configured limit of|context length of only|maximum model length of) N",
    r"(?:tokens allowed|context size|context length|n_ctx):? \(?N",
    r"\d(?: tokens)? > N",
    r"with N maximum context",
    r"(?:limit for this model is|exceeds the limit of) N",
)
_SIZES = (  # Not vLLM's "at least N", which is only the limit plus one.
    r"\(N (?:in the messages|of text input)",
    r"(?:resulted in|you requested(?: about)?|prompt contains|request has) N(?![\d,]* output)",
    r"(?:too long|context limit): N",
    r"(?:token count|token count of|request|n_keep):? \(?N",
)
_QUOTA = (
    r"insufficient_quota|credit_balance_exhausted|spend_limit|organization_usage_limit"
    r"|credit balance is too low|reached your specified.{0,30}usage limits"
)
_DAILY = "PerDay"  # In the name of one of Gemini's quotas.
_UNSUPPORTED = (
    r"(not? |un|n't )(be )?(support|recogni[sz]|known|allowed|permitted|expected)|extra.forbidden"
)
_TOO_HEAVY = r"payload (size exceeds|too large)"
_TOO_MANY_IMAGES = r"too (many images|much media)|at most \d+ image|number of images"
_WANTS_RESPONSES = r"/responses\b|responses api|not (support|accessible).{0,30}/chat/completions"
_LABELS = (
    *("code", "type", "status", "param", "error_type"),
    *("metadata.error_type", "details.error_code"),
)
_RATE = r"rate.?limit|slow_down|too many requests"
_INVALID = r"invalid_request|invalid_argument|invalid_prompt|badrequest|content_policy"
_GARBLED_CALL = r"tool_use_failed|output_parse_failed"  # Groq: another sample usually works.
_MOST_QUOTAS, _LABEL_CHARS = 20, 100


class Fault(Exception):
    """One attempt failed. `status` is 0 when no HTTP status tells of it."""

    def __init__(
        self,
        problem: Any,
        status: int = 0,
        wait: float | None = None,
        kind: FaultKind | None = None,
    ) -> None:
        problem = next(iter(objects(problem)), problem)  # Gemini wraps its errors in a list.
        self.problem = dig(problem, "error") or problem
        self.text = _describe(self.problem)[:_READ]
        self.status = status
        details = objects(dig(self.problem, "details"))
        self.wait = _retry_delay(details) if wait is None else wait  # What the server asked for.
        quotas = [v.get("quotaId") for detail in details for v in objects(detail.get("violations"))]
        labels = [
            *(dig(self.problem, *path.split(".")) for path in _LABELS),
            *quotas[:_MOST_QUOTAS],
        ]
        self._all = " ".join([self.text, *(string(label)[:_LABEL_CHARS] for label in labels)])
        self.kind = kind or self._kind()
        super().__init__(self.text)

    @classmethod
    def in_stream(cls, problem: Any) -> "Fault":
        code = count(dig(problem, "code")) or 0
        return cls(problem, code if 400 <= code < 600 else 0)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._all, re.IGNORECASE | re.DOTALL))

    @property
    def is_unsupported(self) -> bool:
        return self.says(_UNSUPPORTED)

    @property
    def is_too_heavy(self) -> bool:
        """Whether the request has too many bytes, whatever its tokens."""
        return self.says(_TOO_HEAVY) or (self.status == 413 and not self.says("token"))

    @property
    def has_too_many_images(self) -> bool:
        return self.says(_TOO_MANY_IMAGES)

    @property
    def wants_responses(self) -> bool:
        return self.says(_WANTS_RESPONSES)

    def _kind(self) -> FaultKind:
        if self.says(_QUOTA) or self.says(_DAILY) or (self.status == 402 and self.wait is None):
            return "quota"
        if self.status in (402, 429) or (self.status in (0, 413) and self.says(_RATE)):
            return "rate"
        if self.status in (408, 409) or self.says(_GARBLED_CALL):
            return "transient"
        if self.status == 0:
            return "refused" if self.says(_INVALID) else "transient"
        return "transient" if self.status >= 500 and self.status != 501 else "refused"

    def overflow(self, endpoint: Endpoint, cap: int) -> Overflow | None:
        """`cap` is the one on the reply, which a limit on tokens a minute counts too."""
        text = f"The request is too large for {endpoint.name}: {self.cause(endpoint)}"
        if self.says("request too large"):
            limit, size = self.number("limit:? N"), self.number("requested:? N")
            if limit and size and size > limit:
                return Overflow(text, limit, size - cap if size > cap else size, is_window=False)
        if self.kind in ("rate", "quota"):
            return None
        if self.says(_OVERFLOW):
            limit = count(dig(self.problem, "n_ctx")) or self.number(*_LIMITS)
            size = count(dig(self.problem, "n_prompt_tokens")) or self.number(*_SIZES)
            return Overflow(text, limit, size)
        return Overflow(text, is_window=False) if self.status == 413 or self.is_too_heavy else None

    def number(self, *patterns: str) -> int | None:
        for pattern in patterns:
            if found := re.search(pattern.replace("N", _NUMBER), self.text, re.IGNORECASE):
                return int(found[1].replace(",", "")) or None
        return None

    def cause(self, endpoint: Endpoint) -> str:
        """One line, with no key in it."""
        text = one_line(endpoint.redact(self.text), CAUSE_CHARS).rstrip(".")
        status = f"HTTP {self.status}" if self.status else ""
        return f"{text} ({status})" if text and status else text or status or "no reason was given"

    def error(self, endpoint: Endpoint) -> ProviderError:
        cause, advice = self.cause(endpoint), self._advice(endpoint)
        if self.kind == "unreachable":
            return ProviderError(f"Cannot reach {endpoint.url}: {cause}. {advice}")
        return ProviderError(f"{endpoint.name}: {cause}. {advice}")

    def _advice(self, endpoint: Endpoint) -> str:
        if self.kind == "unreachable" and self.says("certificate"):
            return "If you trust its issuer, set SSL_CERT_FILE to a file with their certificate."
        if self.kind == "unreachable":
            return {
                OLLAMA.name: "Start it with `ollama serve`, or set OLLAMA_HOST.",
                LMSTUDIO.name: "Start it with `lms server start`.",
            }.get(endpoint.preset.name, "Check the address, the network and that the server runs.")
        if self.says(_DAILY):
            return "The day's quota is used up. Wait a day, or pick another model (-m, /model)."
        if self.kind == "quota":
            return "Add credit or raise the account's limit, or pick another model (-m, /model)."
        if self.kind != "refused":
            later = f"in {self.wait:,.0f} s" if self.wait else "later"
            return f"Try again {later}, or pick another model (-m, /model)."
        return self._advice_on_refusal(endpoint)

    def _advice_on_refusal(self, endpoint: Endpoint) -> str:
        if self.status in (401, 403) or self.says("api.key"):
            return (
                f"{'Check the key in' if endpoint.key else 'Put its key in'} {endpoint.key_name}."
            )
        if self.wants_responses and endpoint.api == "chat":
            return "Use --api responses."
        if endpoint.preset is OLLAMA and self.says("model.*not found"):
            return f"Fetch it with `ollama pull {endpoint.model}`."
        if self.status in (404, 405) or self.status < 400:
            return f"Check the model's name and the base URL, {endpoint.url}; most end in /v1."
        return "Check the model's name and settings, or pick another model (-m, /model)."


def _retry_delay(details: list[Json]) -> float | None:
    """Gemini gives the wait in the body of its error."""
    delays = (re.fullmatch(r"(\d{1,9}(\.\d+)?)s", string(d.get("retryDelay"))) for d in details)
    # It is rounded down, so that an attempt just then would be too early.
    return next((float(delay[1]) + 1 for delay in delays if delay), None)


def _describe(problem: Any) -> str:
    if not isinstance(problem, dict):
        return "" if problem is None else str(problem)
    text = str(problem.get("message") or problem.get("detail") or problem)
    raw = dig(problem, "metadata", "raw")  # OpenRouter keeps the upstream's words here.
    upstream = dig(parse_json(string(raw)), "error", "message") or raw
    return f"{text}: {upstream}" if upstream else text
