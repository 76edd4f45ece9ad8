"""`/compact` and `/autocompact`."""

from dataclasses import replace
from typing import Any, get_args

from gptcompact.commands.registry import Command
from gptcompact.compaction.goal import CompactionOrder, is_worthwhile
from gptcompact.compaction.run import prepare
from gptcompact.config.checks import one_of, share
from gptcompact.config.file import save_values
from gptcompact.config.settings import Mode, Strategy
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.log.forks import undo_compaction
from gptcompact.log.reader import originals
from gptcompact.log.records import COMPACTIONS
from gptcompact.session import Session
from gptcompact.session.lifecycle import realign
from gptcompact.session.meter import measure
from gptcompact.text import plural, suggestion

_OPTIONS = ("--preview", "--undo")
_NEAR_TARGET = 1.1  # A compaction may end a little above it.


def _compact(session: Session, rest: str) -> Output | Notice | None:
    options, order = _compact_arguments(session, rest)
    if "--undo" in options:
        if rest.lower() != "--undo":
            raise UsageFailure("`/compact --undo` takes nothing else.")
        return _take_back(session)
    gauge, log = measure(session), session.conversation.log
    just_compacted = (
        log.header.reason in COMPACTIONS
        and not any(originals(log))
        and gauge.used <= gauge.target * _NEAR_TARGET
    )
    if just_compacted or not is_worthwhile(order, gauge, log.messages):
        return Notice(f"compact: nothing to gain; the context takes only {gauge.used:,} tokens.")
    compactor = prepare(session, order)
    proposal = compactor.propose()
    if "--preview" in options:
        session.settle()
        _, record, *kept = proposal.rebuilt.messages
        ending = f"Preview, nothing was changed: {proposal.describe()}"
        return Output(f"{record.content}\n\n[then {plural(len(kept), 'newest message')}]\n{ending}")
    compactor.commit(proposal)
    return None


def _compact_arguments(session: Session, rest: str) -> tuple[list[str], CompactionOrder]:
    options = [word.lower() for word in rest.split() if word.lower() in _OPTIONS]
    words = [word for word in rest.split() if word.lower() not in _OPTIONS]
    for at, word in enumerate(words):  # A focus may name a flag, but a near miss is a typo.
        hint = suggestion(word, _OPTIONS) if word.startswith("--") else ""
        if hint or (word.startswith("--") and at == 0):
            raise UsageFailure(f"/compact has no option {word}.{hint}")
    strategy: Any = session.settings.strategy
    if words and words[0].lower() in get_args(Strategy):
        strategy = words.pop(0).lower()
    return options, CompactionOrder("manual", strategy, " ".join(words))


def _take_back(session: Session) -> Notice:
    undo_compaction(session.conversation)
    realign(session)
    gauge = measure(session)
    text = f"compact: undone; the context takes {gauge.used:,} tokens."
    if gauge.fits:
        return Notice(text)
    return Notice(f"{text} That does not fit, so the next prompt compacts it again.", "warning")


def _autocompact(session: Session, rest: str) -> Output:
    values: dict[str, Any] = {}
    try:
        for word in rest.split():
            key, check = ("compaction", one_of(Mode)) if word[0].isalpha() else ("threshold", share)
            values[key] = check(word)
    except ValueError as error:
        raise UsageFailure(f"/autocompact: {error}") from None
    if values and session.settings.save:
        save_values(session.paths.config_file, values)
    settings = session.settings = replace(session.settings, **values)
    meaning = {
        "auto": f"compacts at {settings.threshold:.0%} of the usable window",
        "model": "the model hands over with `new_session`; a full window still compacts",
        "off": "only /compact compacts",
    }[settings.compaction]
    data = {"compaction": settings.compaction, "threshold": settings.threshold}
    return Output(f"autocompact {settings.compaction}: {meaning}.", data)


COMPACT = Command(
    "/compact",
    "[auto|rules|resume] [focus] [--preview|--undo]",
    "Compact now, preview it, or take it back",
    _compact,
    piped=True,
    complete=lambda _: (*get_args(Strategy), *_OPTIONS),
)


AUTOCOMPACT = Command(
    "/autocompact",
    "[auto|model|off] [threshold]",
    "Show or set the method; it is saved",
    _autocompact,
    most_words=2,
    complete=lambda _: get_args(Mode),
)
