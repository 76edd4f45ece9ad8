"""The program's own hooks, in the order in which they run."""

from gptcompact import undo
from gptcompact.config import Settings
from gptcompact.hooks import freshness, handover, large_input, remember, skills
from gptcompact.hooks.autocompact import Autocompact
from gptcompact.hooks.complete import Complete
from gptcompact.hooks.external import POINTS, ExternalHook
from gptcompact.hooks.guards import CutOff, Repeats
from gptcompact.hooks.registry import Hooks
from gptcompact.hooks.schema import SchemaAnswer
from gptcompact.hooks.written_calls import WrittenCalls
from gptcompact.points import (
    AfterCompaction,
    AfterStep,
    AfterTurn,
    BeforeAnswer,
    BeforeStep,
    SessionEnd,
    TurnStart,
)


def builtin_hooks(settings: Settings) -> Hooks:
    hooks = Hooks()
    hooks.add("skills", TurnStart, skills.refit)  # Before anything measures or compacts.
    hooks.add("skills", BeforeStep, skills.note_loads)
    hooks.add("large input", TurnStart, large_input.refuse_too_much)
    hooks.add("date", TurnStart, freshness.tell_date)
    hooks.add("secrets", TurnStart, freshness.renew_secrets)
    hooks.add("undo", AfterTurn, undo.end_turn)
    hooks.add("undo", SessionEnd, undo.end_turn)
    hooks.add("memory", TurnStart, remember.bring_digest)

    autocompact = Autocompact()
    hooks.add("large input", BeforeStep, large_input.read_large_input)
    hooks.add("autocompact", BeforeStep, autocompact.before_step)
    hooks.add("recall", BeforeStep, remember.bring_passages)
    hooks.add("context status", BeforeStep, handover.tell_status)
    hooks.add("autocompact", AfterTurn, autocompact.after_turn)
    hooks.add("autocompact", SessionEnd, autocompact.session_end)
    hooks.add("recall", AfterCompaction, remember.index_ahead)

    schema = SchemaAnswer()
    hooks.add("schema", TurnStart, schema.turn_start)
    hooks.add("schema", BeforeStep, schema.before_step)
    hooks.add("schema", BeforeAnswer, schema.before_answer)

    for name, hook in (
        ("repeats", Repeats()),
        ("cut off", CutOff()),
        ("written call", WrittenCalls()),
        ("complete", Complete()),
    ):
        hooks.add(name, TurnStart, hook.turn_start)
        hooks.add(name, AfterStep, hook.after_step)
    hooks.add("handover", AfterStep, handover.hand_over)

    for command in settings.hooks:
        hooks.add(command.event, POINTS[command.event], ExternalHook(command))
    return hooks
