"""`/pin` and `/unpin`: text that stays word for word through every compaction."""

from gptcompact.commands.answers import last_answer
from gptcompact.commands.registry import Command
from gptcompact.compaction.goal import require_room
from gptcompact.errors import BudgetTooSmall, Failure, UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.messages import MESSAGE_ID
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.session.pins_and_rules import align_pins_and_rules, withdraw
from gptcompact.text import encodable, one_line, plural
from gptcompact.tools.recall import original

_SHOWN_CHARS = 80


def _pin(session: Session, text: str) -> Output | Notice:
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
        align_pins_and_rules(session)
    return Notice(f"Pinned as {session.conversation.state.pins.index(text) + 1}.")


def _meant(session: Session, text: str) -> str:
    """The text that an id or "last" stands for. Any other text stands for itself."""
    if text.lower() == "last":
        if not (answer := last_answer(session.conversation)):
            raise Failure("There is no answer to pin yet.")
        return answer
    return original(session, text) if MESSAGE_ID.fullmatch(text) else text


def _unpin(session: Session, which: str) -> Notice:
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
    withdraw(session, [f"[No longer pinned: {one_line(pin, _SHOWN_CHARS)}]" for pin in gone])
    named = one_line(gone[0], _SHOWN_CHARS) if len(gone) == 1 else plural(len(gone), "pin")
    return Notice(f"Unpinned {named}")


PIN = Command(
    "/pin",
    "[text|ID|last]",
    "Keep a text or a message word for word, or list the pins",
    _pin,
    piped=True,
    complete=lambda _: ["last"],
)


UNPIN = Command(
    "/unpin", "[N|text|all]", "Drop a pin", _unpin, piped=True, complete=lambda _: ["all"]
)
