"""The stages of a compaction, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from gptcompact.entries import Record
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.context import sort_context
from gptcompact.record.format import render, rule_text
from gptcompact.record.past import gather_past
from gptcompact.record.plan import Plan
from gptcompact.record.recent import keep_pending, keep_steps, whole_steps
from gptcompact.record.report import Report, report_of
from gptcompact.record.share import RecordFitter
from gptcompact.record.task import Task, task_of
from gptcompact.record.thin import thinned_steps
from gptcompact.tokens import FRAMING, Count, size


@dataclass(frozen=True, slots=True)
class Rebuilt:
    """A compacted context, and what it kept."""

    messages: list[Message]
    report: Report


def run_stages(messages: Sequence[Message], plan: Plan, count: Count) -> Rebuilt:
    count = cache(count)
    context = sort_context(messages)

    # What is never shortened, and the messages that wait for an answer.
    base = size(context.system, count) + FRAMING
    least = base + count(render(Record(plan.id, tuple(plan.pins), terse=True), plan.todos))
    whole = whole_steps(context, plan)
    least += sum(size(step, count) for step in whole)
    context, pending = keep_pending(context, plan, least, count)
    least += size(pending, count)

    # Only so much of a very long history is looked at.
    chars = max(tuning.MOST_REPLAYED_CHARS, tuning.REPLAYED_CHARS_PER_TOKEN * plan.budget)
    newest = max(plan.whole, plan.uncovered, 1)
    entire, context = context, replace(context, steps=thinned_steps(context.steps, chars, newest))

    # The model's notes, checked against what was said: rules, chapters and the standing.
    past = gather_past(context, plan, count)

    # The size of the whole, and the part of it that the task at hand may claim.
    for_rules = sum(count(rule_text(rule)) for rule in past.rules)
    extra = min(max(for_rules - int(plan.budget * tuning.RULES_IN_BUDGET), 0), plan.extra_for_rules)
    useful = max(tuning.USEFUL, int(plan.budget * tuning.USEFUL_SHARE))
    total = min(plan.most, max(plan.budget + extra, least + useful))
    task = task_of(context) if plan.for_task else Task()
    has_task = task.prompts or task.material
    for_task = max(min(plan.for_task, total - least - tuning.USEFUL), 0) if has_task else 0

    # The newest steps stay as they are.
    steps = keep_steps(context, plan, whole, total - least - for_task - extra, count)
    tail = [*(message for step in steps for message in step), *pending]

    # The record takes the rest: the notes first, then the dialogue and the evidence.
    fitter = RecordFitter(
        context=context,
        plan=plan,
        past=past,
        task=task,
        for_task=for_task,
        staying=len(steps),
        tail=tail,
        count=count,
    )
    record = fitter.fill(total - base - size(tail, count))
    message = Message("user", render(record, plan.todos), kind="record", id=plan.id, record=record)
    return Rebuilt([*context.system, message, *tail], report_of(entire, tail, record, plan))
