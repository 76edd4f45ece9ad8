"""Keep the pins and rules that the model is shown equal to those that the user is shown."""

from dataclasses import replace

from gptcompact.entries import Record
from gptcompact.log.forks import stale
from gptcompact.log.records import State
from gptcompact.messages import Message
from gptcompact.session.core import Session


def align_pins_and_rules(session: Session) -> None:
    """Pins and dropped rules outlive an undo, which brings back a context from before them."""
    conversation = session.conversation
    state, messages = conversation.state, conversation.messages
    aligned = [_aligned(m, state) for m in messages if m.kind != "pin" or m.content in state.pins]
    if aligned != messages:
        session.settle()
        conversation.fork("setup", stale(aligned))
    shown = {m.content for m in aligned if m.kind == "pin"}
    records = (_record(m) for m in aligned if m.kind == "record" and state.pins)
    shown.update(pin for record in records for pin in record.pins)
    for pin in state.pins:
        if pin not in shown:
            session.tell(pin, "pin")


def _record(message: Message) -> Record:
    if message.record:
        return message.record
    from gptcompact.record.context import record_of

    return record_of(message)


def _aligned(message: Message, state: State) -> Message:
    if message.kind != "record":
        return message
    before = _record(message)
    after = replace(before, pins=tuple(pin for pin in before.pins if pin in state.pins))
    if state.dropped_rules:
        from gptcompact.record.notes.check import without_rules

        after = without_rules(after, state.dropped_rules)
    if after == before:
        return message
    from gptcompact.record.format import render

    return replace(message, content=render(after, state.todos), record=after, tokens=0)


def withdraw(session: Session, notices: list[str]) -> None:
    """Take out what the user dropped. The model is told, since the turns it sees followed that."""
    align_pins_and_rules(session)
    session.tell("\n".join(notices), "hint")
