"""Check the model's claims about rules against what was really said, and apply the true ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gptcompact.entries import Record, Rule, Said
from gptcompact.messages import position
from gptcompact.record import tuning
from gptcompact.record.dialogue.sentences import heading_of, list_end, sentences, widened
from gptcompact.record.format import CUT, REVOKED
from gptcompact.record.notes import quotes
from gptcompact.record.notes.parse import Claim
from gptcompact.text import line_end, one_line, squeeze

_LEAST_LEFT = 12  # Bytes of letters. Fewer that remain of a struck rule are no rule.
_LEAST_REVOKING = 6  # The same, of the words that revoke one.
_LONGEST_RULE = 4_000  # Characters. A longer quotation is a paste.

_Found = tuple[tuple[int, int], Rule]  # With its message and its place there.


def apply_claims(
    claims: Sequence[Claim], rules: Sequence[Rule], said: Sequence[Said]
) -> tuple[tuple[Rule, ...], tuple[Said, ...]]:
    """The rules in force, and the dialogue with the revoked words struck out.

    A claim that nothing bears out is dropped alone.
    """
    kept, dialogue = list(rules), list(said)
    for claim in claims:  # First, so that words which are both kept and revoked are revoked.
        if claim.verb == "revoked":
            _revoke(claim, kept, dialogue)
    found = (_quoted(claim, dialogue) for claim in claims if claim.verb in ("keep", "approved"))
    for _, rule in sorted(filter(None, found), key=lambda pair: pair[0]):
        kept = _with(kept, rule)
    for claim in claims:
        if claim.verb == "finished":
            kept = [r for r in kept if not (r.approved and _is_named(claim.words, r.text))]
    return tuple(sorted(kept, key=lambda rule: position(rule.id))), tuple(dialogue)


def without_rules(record: Record, dropped: Sequence[Rule]) -> Record:
    """The record without the rules that the user dropped with a command."""
    gone = {(rule.id, rule.text) for rule in dropped}
    rules = tuple(rule for rule in record.rules if (rule.id, rule.text) not in gone)
    return replace(record, rules=rules, dialogue=struck(record.dialogue, dropped))


def unread_not_shown(record: Record) -> list[Said]:
    """Those that no model has judged for rules, and that the record's text does not show."""
    shown = {said.id for said in record.dialogue}
    return [said for said in record.unread if said.id not in shown]


def beside_rules(said: Said, rules: Sequence[Rule]) -> Said:
    """A message without what the rules show of it. A short one stays whole, or goes."""
    text = said.text
    for rule in rules:
        if rule.id == said.id:
            text = text.replace(_own_words(rule), CUT)
    if text == said.text:
        return said
    if not _letters(text):
        return replace(said, text="")
    return replace(said, text=text, is_cut=True) if len(said.text) > tuning.WHOLE_CHARS else said


def struck(dialogue: Sequence[Said], dropped: Sequence[Rule]) -> tuple[Said, ...]:
    def strike(said: Said) -> Said:
        text = said.text
        for rule in dropped:
            text = (
                text.replace(_own_words(rule).rstrip(".!。"), REVOKED)
                if rule.id == said.id
                else text
            )
        return replace(said, text=text)

    return tuple(map(strike, dialogue))


def _own_words(rule: Rule) -> str:
    """The part of it that stands in one piece in its message: not a list's distant heading."""
    return rule.text.rpartition(f"{CUT}\n")[2]


def _revoke(claim: Claim, rules: list[Rule], dialogue: list[Said]) -> None:
    """Only the user's later words can revoke, so a model cannot do it on a whim."""
    by = next(_sources(claim.by, dialogue, "user"), None)
    if by is None or not _says_something(dialogue[by[0]].text, *by[1]):
        return
    last = by[0]
    older = [
        at
        for at, rule in enumerate(rules)
        if _comes_before(rule, dialogue[last], claim.by) and quotes.span_of(claim.words, rule.text)
    ]
    spoken = [at for at, _ in _sources(claim.words, dialogue[:last], "user")]
    # Words that fit several different rules name none of them.
    if len({squeeze(rules[at].text).lower() for at in older}) > 1:
        exact = [at for at in older if not _letters(_strike(claim.words, rules[at].text))]
        older, spoken = exact, spoken if exact else []
    for at in reversed(older):
        rule, text = rules[at], _strike(claim.words, rules[at].text)
        if _remains(text) and not rule.approved:
            rules[at] = replace(rule, text=text)
        else:
            del rules[at]
    for at in spoken:
        dialogue[at] = replace(dialogue[at], text=_strike(claim.words, dialogue[at].text))
    for at, rule in enumerate(rules):
        if quotes.span_of(claim.words, rule.opening):
            rules[at] = replace(rule, opening="")


def _says_something(text: str, start: int, end: int) -> bool:
    """A word or two stand in any message, unless they are all of a sentence."""
    words = _letters(text[start:end])
    return words >= _LEAST_REVOKING or words == _letters(text[slice(*widened(text, start, end))])


def _comes_before(rule: Rule, said: Said, revoking: str) -> bool:
    if rule.id == said.id:  # Also where there are no ids. A rule cannot revoke itself.
        return not quotes.span_of(revoking, rule.text)
    return position(rule.id) < position(said.id)


def _strike(words: str, text: str) -> str:
    start, end = quotes.span_of(words, text) or (0, 0)
    return text[:start] + REVOKED + text[max(end, list_end(text, end)) :]


def _remains(text: str) -> bool:
    """Whether enough is left of a rule that was struck in part."""
    untouched = (each for each in sentences(text) if REVOKED not in each)
    return _letters(text) >= _LEAST_LEFT or any(map(_letters, untouched))


def _letters(text: str) -> int:
    return len(re.sub(r"\W", "", text.replace(REVOKED, "")).encode(errors="replace"))


def _sources(words: str, said: Sequence[Said], role: str) -> Iterator[tuple[int, tuple[int, int]]]:
    """The messages of one speaker in which the words stand, newest first, each with their span."""
    for at in reversed(range(len(said))):
        if said[at].role == role and (span := quotes.span_of(words, said[at].text)):
            yield at, span


def _quoted(claim: Claim, dialogue: Sequence[Said]) -> _Found | None:
    if claim.verb == "approved":
        return _approved(claim.words, dialogue)
    for at, span in _sources(claim.words, dialogue, "user"):
        text = dialogue[at].text
        start, end = widened(text, *span)
        words = text[start:end].removeprefix(CUT).strip()
        if heading := heading_of(text, start):  # An item means nothing without "Never do these:".
            skipped = f" {CUT}" if text[heading[1] : start].strip() else ""
            words, start = f"{text[slice(*heading)]}{skipped}\n{words}", heading[0]
        if len(words) <= _LONGEST_RULE:
            return (at, start), Rule(words, dialogue[at].id, opening=_frame(text, start))
    return None


def _frame(text: str, start: int) -> str:
    """How a message began, for words from a later paragraph: they may be from something pasted."""
    first = text.strip().partition("\n")[0]
    is_apart = "\n\n" in text[:start] or first.rstrip().endswith(("?", "？"))
    return one_line(first, tuning.OPENING_CHARS) if is_apart and start > len(first) else ""


def _approved(words: str, dialogue: Sequence[Said]) -> _Found | None:
    """Only what the user has answered can have been approved."""
    answered = max((at for at, said in enumerate(dialogue) if said.role == "user"), default=0)
    for at, (start, end) in _sources(words, dialogue[:answered], "assistant"):
        text = dialogue[at].text
        if quotes.opening(words) != words:  # Both ends were named, and the rest is talk.
            text = text[text.rfind("\n", 0, start) + 1 : line_end(text, end)]
        return (at, start), Rule(text.strip(), dialogue[at].id, approved=True)
    return None


def _with(rules: list[Rule], new: Rule) -> list[Rule]:
    """Words stand once: in their longest form, and where they were said last."""
    if any(rule.id == new.id and new.text in rule.text for rule in rules):
        return rules
    others = [
        r for r in rules if r.text != new.text and not (r.id == new.id and r.text in new.text)
    ]
    is_framed = any((rule.id, rule.opening) == (new.id, new.opening) for rule in others)
    return [*others, replace(new, opening="") if is_framed else new]


def _is_named(words: str, text: str) -> bool:
    return quotes.span_of(quotes.opening(words), text) is not None
