"""Commands on what stands through every compaction: pins and rules."""

from dataclasses import replace

from gptcompact.commands.answers import last_answer
from gptcompact.compaction.goal import require_room
from gptcompact.entries import Rule
from gptcompact.errors import BudgetTooSmall, Failure, UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.log import reader
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.session.standing import align_standing
from gptcompact.text import encodable, one_line, plural
from gptcompact.tools.recall import original

_SHOWN_CHARS = 80
_NO_RULES = (
    "The record holds no rules. The model finds them in your messages at each compaction; "
    "/pin keeps a text for certain."
)


def pin(session: Session, text: str) -> Output | Notice:
    pins = session.conversation.state.pins
    if not text:
        listed = "\n".join(f"{number}. {pin}" for number, pin in enumerate(pins, 1))
        return Output(listed or "Nothing is pinned.", {"pins": pins})
    text = session.keys.redact(encodable(_meant(session, text)))
    if text not in pins:
        gauge = measure(session)
        try:
            require_room(gauge.with_more_fixed(2 * gauge.count(text)))
        except BudgetTooSmall:
            raise Failure("That pin would leave no room. Shorten it, or /unpin another.") from None
        session.conversation.update(pins=(*pins, text))
        align_standing(session)
    return Notice(f"Pinned as {session.conversation.state.pins.index(text) + 1}.")


def _meant(session: Session, text: str) -> str:
    """The text that an id or "last" stands for. Any other text stands for itself."""
    if text.lower() == "last":
        if not (answer := last_answer(session.conversation)):
            raise Failure("There is no answer to pin yet.")
        return answer
    return original(session, text) if reader.MESSAGE_ID.fullmatch(text) else text


def unpin(session: Session, which: str) -> Notice:
    pins = session.conversation.state.pins
    if not pins:
        raise Failure("Nothing is pinned.")
    if which.lower() == "all":
        gone = pins
    elif which in map(str, range(1, len(pins) + 1)):
        gone = (pins[int(which) - 1],)
    else:
        gone = tuple(pin for pin in pins if pin == which) or tuple(
            p for p in pins if which.lower() in p.lower()
        )
        if len(gone) != 1:
            raise UsageFailure(
                "Name one pin by its number or its words, or `all`. /pin lists them."
            )
    session.conversation.update(pins=tuple(pin for pin in pins if pin not in gone))
    _withdraw(session, [f"[No longer pinned: {one_line(pin, _SHOWN_CHARS)}]" for pin in gone])
    named = one_line(gone[0], _SHOWN_CHARS) if len(gone) == 1 else plural(len(gone), "pin")
    return Notice(f"Unpinned {named}")


def rules(session: Session, rest: str) -> Output | Notice:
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
    _withdraw(session, [f"[The user has withdrawn this rule: {named}]"])
    return Notice(f"Dropped {named}")


def _withdraw(session: Session, notices: list[str]) -> None:
    """The model is told too, since the turns that it still sees followed the old text."""
    align_standing(session)
    session.tell("\n".join(notices), "hint")
