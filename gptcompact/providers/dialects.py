"""Which feature a server refused, and the dialect that does without it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from gptcompact.providers import caps
from gptcompact.providers.faults import Fault
from gptcompact.providers.presets import Dialect, SchemaForm
from gptcompact.providers.signatures import is_signed
from gptcompact.providers.wire import Attempt

NO_TOOLS = "This model cannot call tools, so it only chats."
NO_IMAGES = "This model cannot see images, so they are left out."
NO_CACHE = "The server refuses cache markers, so each request is billed in full."

_TOOLS = (
    r"(not|n't) support (tool|function)|support tool use|--jinja|enable-auto-tool-choice"
    r"|\b(tools?|tool.(use|calls|calling)|function.calling)\W{1,3}(is |are )?(not |un)supported"
    r"|(unrecognized|unknown|unsupported|unexpected)[a-z ]{0,30}\W{1,3}tools\b"
)
_BLIND = (
    r"(not|n't) support (image|vision|multi)|(images?|image.(input|url)s?|vision) (is |are )?"
    r"(not |un|only )supported|support image input|not a multi-?modal"
    r"|content.{0,20}must be a string|unknown variant .image_url"
)
_SUMMARIES = r"reasoning\.summary|reasoning summar|adaptive|thinking[._](config|display|type)"
_SIGNATURE = r"bound to a different conversation|signature"
_BAD_REASONING = r"encrypted.content|without its required|\brs_\w+\W+not found"
_SCHEMA = r"response_format|schema|text\.format|output_config|json.(mode|object)|structured|grammar"


def next_dialect(fault: Fault, attempt: Attempt, cap: int) -> tuple[Dialect, str] | None:
    """A dialect without what the server refused, and what to tell the user about it.

    No change is ever taken back, so adapting comes to an end.
    """
    silent = (*_field_changes(fault, attempt), *_history_changes(fault, attempt))
    changes = (*_told_changes(fault, attempt, cap), *((dialect, "") for dialect in silent))
    return next(((new, notice) for new, notice in changes if new != attempt.dialect), None)


def _told_changes(fault: Fault, attempt: Attempt, cap: int) -> Iterator[tuple[Dialect, str]]:
    dialect, request, wanted = attempt.dialect, attempt.request, attempt.endpoint.controls.max_reply
    if largest := caps.largest_cap(fault, cap):
        notice = f"This model writes at most {largest:,} tokens, so that is the cap on a reply."
        yield replace(dialect, largest_cap=largest), notice if wanted else ""
    elif cap and fault.says(caps.FIELD_NAMES):
        name = caps.other_name(fault, dialect)
        notice = "The server refuses --max-reply, so long replies are cut off here, roughly."
        yield replace(dialect, max_tokens=name, renamed=True), notice if wanted and not name else ""
    if request.tools and fault.says(_TOOLS):
        yield replace(dialect, tools=False), NO_TOOLS
    if fault.says(_BLIND) and any(message.images for message in request.messages):
        yield replace(dialect, images=False), NO_IMAGES
    if attempt.endpoint.wire.mark_cache and fault.says("cache_control"):
        yield replace(dialect, cache_markers=False), NO_CACHE


def _field_changes(fault: Fault, attempt: Attempt) -> Iterator[Dialect]:
    dialect = attempt.dialect
    if fault.says("stream_options|include_usage"):
        yield replace(dialect, stream_options=False)
    if any(name and fault.says(name) for name in (dialect.cache_key, *dialect.extras)):
        yield replace(dialect, cache_key="", extras={})
    if fault.says(_SUMMARIES) or (
        fault.says(r"\b(thinking|reasoning|extra_body)\b") and fault.is_unsupported
    ):
        yield replace(dialect, thought_summaries=False)
    if attempt.request.schema and dialect.schema != "none" and fault.says(_SCHEMA):
        forms = get_args(SchemaForm)
        yield replace(dialect, schema=forms[forms.index(dialect.schema) + 1])


def _history_changes(fault: Fault, attempt: Attempt) -> Iterator[Dialect]:
    dialect = attempt.dialect
    thoughts = [message.reasoning for message in attempt.request.messages if message.reasoning]
    unwanted = fault.is_unsupported and fault.says(r"\b(reasoning(_content|_details)?|include)\b")
    if fault.says("reasoning_content.{0,80}(must be passed back|is missing)"):
        yield replace(dialect, needs_reasoning=True)
    elif fault.says("missing.{0,10}thought.signature"):
        yield replace(dialect, needs_signatures=True)
    elif fault.says(_SIGNATURE) and thoughts:
        if any(map(is_signed, thoughts)):
            yield replace(dialect, signatures_refused=True)
        yield replace(dialect, takes_reasoning=False)
    elif unwanted or fault.says(_BAD_REASONING):
        yield replace(dialect, takes_reasoning=False)
    if fault.says("call.ids?.{0,100}(length.{0,5}9|9 char)"):
        yield replace(dialect, short_ids=True)
    if fault.says("system role (is )?not supported|developer instruction is not enabled"):
        yield replace(dialect, system_role=False)
