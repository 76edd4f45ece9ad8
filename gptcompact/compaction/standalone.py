"""Compaction of a transcript that belongs to another program."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from gptcompact.config import find_paths
from gptcompact.errors import Failure, explain
from gptcompact.messages import Json, Message
from gptcompact.record import rebuild
from gptcompact.record.notes.ask import Instruction, focus_advice, instruction_for
from gptcompact.record.notes.parse import Notes, notes_in
from gptcompact.record.plan import Plan
from gptcompact.tokens import Count, Tokenizer, estimate, size, upper_bound
from gptcompact.transcripts import from_openai, to_openai, with_originals
from gptcompact.transcripts.relayed import marked

NoteTaker = Callable[[Sequence[Message], Instruction, Count], Notes | None]


@dataclass(frozen=True)
class Compacted:
    """Another program's transcript after a compaction, and a line on what was done."""

    items: list[Json]
    report: str


def compact_items(
    items: Sequence[Mapping[str, Any]],
    budget: int,
    focus: str,
    ask: Callable[[list[Json]], str] | None,
) -> list[Json]:
    if not isinstance(budget, int | float):
        raise Failure(f"The budget must be a number of tokens, such as 8000, not {budget!r}.")
    if not (ask is None or callable(ask)):
        raise Failure("`ask` must be a function from OpenAI messages to the model's text.")

    def take(messages: Sequence[Message], instruction: Instruction, count: Count) -> Notes | None:
        """The caller's own messages lead, so that its provider's cache pays for them."""
        assert ask
        request = with_originals(to_openai(messages), items)
        try:
            reply = ask([*request, {"role": "user", "content": instruction.full}])
            return notes_in(reply, instruction.full)
        except Exception as error:  # The caller's next request must fit all the same.
            warnings.warn(f"`ask` failed, so rules stand in: {explain(error)}", stacklevel=5)
            return None

    messages = from_openai(items)
    return compact_transcript(messages, lambda: items, int(budget), focus, ask and take).items


def compact_transcript(
    messages: Sequence[Message],
    as_given: Callable[[], Sequence[Mapping[str, Any]] | None],
    budget: int,
    focus: str,
    take_notes: NoteTaker | None = None,
    evidence: bool = True,
) -> Compacted:
    """`as_given` returns the transcript as it came, if it came as OpenAI messages."""
    count = (
        upper_bound if size(messages, upper_bound) <= budget else _tokenizer().counter(wait=True)
    )
    before = size(messages, count)
    if before <= budget:
        given = as_given()
        same = to_openai(messages) if given is None else [dict(item) for item in given]
        return Compacted(same, f"compact: it fits {budget:,} tokens already; nothing was changed.")
    usual_room = max(budget - size((m for m in messages if m.role == "system"), count), 0)
    notes = None
    if take_notes:
        advice = focus_advice(focus)
        instruction = instruction_for(messages, usual_room, advice, count, evidence=evidence)
        notes = take_notes(messages, instruction, count)
    plan = Plan(
        budget, usual_room=usual_room, notes=notes, evidence=evidence or not notes, focus=focus
    )
    rebuilt = rebuild(marked(messages), plan, count)
    unit = "estimated tokens" if count is estimate else "tokens"
    sizes = f"{before:,} → {size(rebuilt.messages, count):,} {unit}"
    items, given = to_openai(rebuilt.messages), as_given()
    report = f"compact: {sizes}. {rebuilt.report.describe('Condensed')}"
    return Compacted(with_originals(items, given) if given else items, report)


@cache  # One try at fetching the vocabulary for each process.
def _tokenizer() -> Tokenizer:
    return Tokenizer(find_paths().cache, may_fetch=True)
