"""The stages of a compaction, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from gptcompact.entries import Record
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.context import divide
from gptcompact.record.format import render, rule_text
from gptcompact.record.memory import remember
from gptcompact.record.plan import Plan
from gptcompact.record.recent import keep_pending, keep_steps, whole_steps
from gptcompact.record.report import Report, report_of
from gptcompact.record.share import Shares
from gptcompact.record.task import Task, task_of
from gptcompact.record.thin import thinned_steps
from gptcompact.tokens import FRAMING, Count, size


@dataclass(frozen=True, slots=True)
class Rebuilt:
    messages: list[Message]
    report: Report


def rebuild(messages: Sequence[Message], plan: Plan, count: Count) -> Rebuilt:
    """The system message, a record and the newest steps, within the plan's budget."""
    count = cache(count)
    context = divide(messages)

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
    memory = remember(context, plan, count)

    # The size of the whole, and the part of it that the task at hand may claim.
    for_rules = sum(count(rule_text(rule)) for rule in memory.rules)
    extra = min(max(for_rules - int(plan.budget * tuning.RULES_IN_BUDGET), 0), plan.spare)
    useful = max(tuning.USEFUL, int(plan.budget * tuning.USEFUL_SHARE))
    total = min(plan.most, max(plan.budget + extra, least + useful))
    task = task_of(context) if plan.for_task else Task()
    for_task = max(min(plan.for_task, total - least - tuning.USEFUL), 0) * (task != Task([], []))

    # The newest steps stay as they are.
    steps = keep_steps(context, plan, whole, total - least - for_task - extra, count)
    tail = [*(message for step in steps for message in step), *pending]

    # The record takes the rest: the notes first, then the dialogue and the evidence.
    shares = Shares(context, plan, memory, task, for_task, len(steps), tail, count)
    record = shares.fill(total - base - size(tail, count))
    message = Message("user", render(record, plan.todos), kind="record", id=plan.id, record=record)
    return Rebuilt([*context.system, message, *tail], report_of(entire, tail, record, plan))
