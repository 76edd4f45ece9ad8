"""`/rules`: list the rules that the record holds, or drop one."""

from dataclasses import replace

from gptcompact.commands.registry import Command
from gptcompact.entries import Rule
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.session import Session
from gptcompact.session.pins_and_rules import withdraw
from gptcompact.text import one_line

_SHOWN_CHARS = 80
_NO_RULES = (
    "The record holds no rules. The model finds them in your messages at each compaction; "
    "/pin keeps a text for certain."
)


def _rules(session: Session, rest: str) -> Output | Notice:
    held = next((m.record.rules for m in session.conversation.messages if m.record), ())
    match rest.lower().split():
        case []:
            listed = "\n".join(_line(number, rule) for number, rule in enumerate(held, 1))
            data = [{"id": r.id, "text": r.text, "approved": r.approved} for r in held]
            return Output(listed or _NO_RULES, {"rules": data})
        case ["drop", number] if number in map(str, range(1, len(held) + 1)):
            return _drop(session, held[int(number) - 1])
        case ["drop", number]:
            raise UsageFailure(f"There is no rule {number}. /rules lists them.")
    raise UsageFailure("Usage: /rules [drop N]")


def _line(number: int, rule: Rule) -> str:
    text = rule.text.replace("\n", "\n   ")
    return f"{number}. [{rule.id}] {'Approved: ' * rule.approved}{text}"


def _drop(session: Session, rule: Rule) -> Notice:
    dropped = (*session.conversation.state.dropped_rules, replace(rule, shown=None))
    session.conversation.update(dropped_rules=dropped)
    named = one_line(rule.text, _SHOWN_CHARS)
    withdraw(session, [f"[The user has withdrawn this rule: {named}]"])
    return Notice(f"Dropped {named}")


RULES = Command(
    "/rules",
    "[drop N]",
    "List the rules that the record holds, or drop one",
    _rules,
    most_words=2,
    piped=True,
    complete=lambda _: ["drop"],
)
