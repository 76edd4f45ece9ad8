"""Commands that steer what the model remembers."""

import re
from dataclasses import replace
from typing import Any, get_args

from gptcompact.commands.status import show_status, status_data
from gptcompact.compaction.goal import Order, is_worthwhile
from gptcompact.compaction.run import prepare
from gptcompact.config.checks import one_of, share
from gptcompact.config.file import save_values
from gptcompact.config.settings import Mode, Strategy
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.log.forks import restore
from gptcompact.log.reader import originals
from gptcompact.log.records import COMPACTIONS
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.session.standing import align_standing
from gptcompact.text import plural, suggestion
from gptcompact.tools import recall as archive
from gptcompact.tools.progress import show_todos

COMPACT_OPTIONS = ("--preview", "--undo")
_MOST_SHOWN_CHARS = 8_000


def compact(session: Session, rest: str) -> Output | Notice | None:
    options, order = _compact_arguments(session, rest)
    if "--undo" in options:
        if rest.lower() != "--undo":
            raise UsageFailure("`/compact --undo` takes nothing else.")
        return _undo_compaction(session)
    gauge, log = measure(session), session.conversation.log
    just_compacted = (
        log.header.reason in COMPACTIONS
        and not any(originals(log))
        and gauge.used <= gauge.target * 1.1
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


def _compact_arguments(session: Session, rest: str) -> tuple[list[str], Order]:
    options = [word.lower() for word in rest.split() if word.lower() in COMPACT_OPTIONS]
    words = [word for word in rest.split() if word.lower() not in COMPACT_OPTIONS]
    for at, word in enumerate(words):  # A focus may name a flag, but a near miss is a typo.
        hint = suggestion(word, COMPACT_OPTIONS) if word.startswith("--") else ""
        if hint or (word.startswith("--") and at == 0):
            raise UsageFailure(f"/compact has no option {word}.{hint}")
    strategy: Any = session.settings.strategy
    if words and words[0].lower() in get_args(Strategy):
        strategy = words.pop(0).lower()
    return options, Order("manual", strategy, " ".join(words))


def _undo_compaction(session: Session) -> Notice:
    restore(session.conversation)
    align_standing(session)
    gauge = measure(session)
    text = f"compact: undone; the context takes {gauge.used:,} tokens."
    if gauge.fits:
        return Notice(text)
    return Notice(f"{text} That does not fit, so the next prompt compacts it again.", "warning")


def autocompact(session: Session, rest: str) -> Output:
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


def recall(session: Session, rest: str) -> Output:
    if not rest:
        raise UsageFailure("Usage: /recall QUERY, or /recall ID [LINE]")
    reference, _, line = rest.partition(" ")
    if archive.is_id(reference) and re.fullmatch(r"\d{0,9}", line):
        text = archive.original(session, reference)
        if not (line or session.interactive):
            return Output(text)
        more = f"/recall {reference} {{}}"
        return Output(archive.show_page(text, int(line or 1), _MOST_SHOWN_CHARS, more))
    hits = archive.search(session, rest)
    data = {"hits": [{"id": hit.id, "text": hit.text} for hit in hits]}
    return Output(archive.show_hits(hits, _MOST_SHOWN_CHARS) or "Nothing matches.", data)


def todo(session: Session, rest: str) -> Output | Notice:
    if rest.lower() == "clear":
        session.conversation.update(todos=())
        session.tell("[The user cleared the todo list.]", "hint")
        return Notice("The todo list is empty.")
    if rest:
        raise UsageFailure("Usage: /todo [clear]")
    todos = session.conversation.state.todos
    data = {"todos": [{"text": item.text, "status": item.status} for item in todos]}
    return Output(show_todos(todos) or "There are no todos.", data)


def status(session: Session, rest: str) -> Output:
    session.settle()
    conversation = session.conversation
    data = status_data(
        conversation.name,
        conversation.log_path,
        conversation.log,
        measure(session),
        session.settings,
    )
    return Output(show_status(data), data)
