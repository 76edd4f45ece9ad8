"""Choose the newest messages, which stay in the context after the record."""

from collections.abc import Sequence

from gptcompact.errors import BudgetTooSmall
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.context import SortedContext
from gptcompact.record.plan import Plan
from gptcompact.record.squeeze import size_within, squeezed
from gptcompact.tokens import Count
from gptcompact.transcripts.relayed import is_relayed

_STUBS_EACH = 8  # Of more pending messages than have this room, the older ones count as past.


def keep_pending(
    context: SortedContext, plan: Plan, least: int, count: Count
) -> tuple[SortedContext, list[Message]]:
    """The unanswered messages. `least` is what the system message and an empty record take."""
    room = plan.most - least
    has_past = bool(context.steps or context.earlier.dialogue or context.earlier.excerpts)
    spare = min(int(room * tuning.FOR_THE_PAST), tuning.USEFUL) if has_past else 0
    if room >= 0 and size_within(context.pending, room - spare, count) is not None:
        return context, context.pending
    context = context.with_pending(max(1, room // (_STUBS_EACH * tuning.STUB)))
    first_try = 1 - tuning.FOR_THE_PAST_IF_CUT if has_past else 1
    for share in (first_try, 1) if context.pending else ():
        if short := squeezed(context.pending, int(room * share), count, recall=bool(plan.id)):
            return context, short
    needed = least + tuning.STUB * len(context.pending)
    raise BudgetTooSmall(
        f"The system message, any pins and todos, and the shortest record need {needed:,} "
        f"tokens, but there is room for {plan.most:,}. Allow more tokens, or shorten those.",
        needed,
    )


def whole_steps(context: SortedContext, plan: Plan) -> list[list[Message]]:
    """The newest steps that the plan says must stay as they are."""
    start, wanted = len(context.steps), plan.whole - len(context.pending)
    while start and wanted > 0:
        start -= 1
        wanted -= len(context.steps[start])
    return context.steps[start:]


def keep_steps(
    context: SortedContext, plan: Plan, whole: Sequence[list[Message]], room: int, count: Count
) -> list[list[Message]]:
    """The steps that stay, oldest first. `room` is what the `whole` ones leave."""
    kept = list(whole[::-1])
    used, talk = 0, not any(step[0].calls for step in whole)
    uncovered = plan.uncovered - len(context.pending) - sum(map(len, whole))
    last_step = tuning.LAST_STEP_NOTED if plan.notes and plan.notes.pointers else tuning.LAST_STEP
    for step in reversed(context.steps[: len(context.steps) - len(whole)]):
        talk = talk and not step[0].calls and not is_relayed(step[0])
        share = tuning.RECENT_STEPS if kept else last_step
        if talk and not kept and room > tuning.TERSE_TOKENS:
            share = tuning.LAST_ANSWER
        elif talk or uncovered > 0:
            share = tuning.RECENT_TALK
        cost = size_within(step, int(room * share) - used, count)
        if not _is_sound(step) or (cost is None and kept):
            break
        if cost is None:
            return _cut_last(context, room, count, bool(plan.id))
        kept.append(step)
        used, uncovered = used + cost, uncovered - len(step)
    return kept[::-1]


def _is_sound(step: Sequence[Message]) -> bool:
    """Whether a provider would take it: each call has one result, and each result a call."""
    first, *results = step
    paired = sorted(call.id for call in first.calls) == sorted(m.call_id for m in results)
    return paired and first.role in ("user", "assistant")


def _cut_last(context: SortedContext, room: int, count: Count, recall: bool) -> list[list[Message]]:
    """A final answer stays if it possibly can: a context that ends otherwise calls for a reply."""
    shares = [tuning.LAST_STEP_CUT, 2 * tuning.LAST_STEP_CUT, tuning.LAST_STEP]
    if context.answered:
        shares = [tuning.RECENT_TALK] if context.pending else [tuning.RECENT_TALK, 1]
    for share in shares:
        if short := squeezed(context.steps[-1], int(room * share), count, recall=recall):
            return [short]
    return []
