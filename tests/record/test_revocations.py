"""A rule does not outlive a revocation that has no cue word, while no model judges the rules."""

import pytest

from tests.support.histories import answer, compact, notes, record_in, user
from tests.support.product import prose

PAIRS = [
    ("Always indent with tabs.", "Spaces it is, four of them."),
    ("Reply in French only.", "English please, my colleague joined."),
    ("Benutze immer Yarn.", "Ab heute lieber Bun."),
    ("Always call me Doctor.", "Drop the title."),
]


def said(*prompts):
    return [message for text in prompts for message in (user(text), answer(prose(len(text), 90)))]


def talk_of_facts(start, turns):
    """Prompts that compete with the revocations for the room."""
    numbers = range(start, start + turns)
    return said(*(f"{prose(n, 30)}? My budget for Brand{n} is {n}0 euros." for n in numbers))


def after_many_compactions(context, reply):
    for n in range(5):
        context = compact([*context, *talk_of_facts(100 * n, 15)], reply=reply)
    return context


@pytest.mark.parametrize("reply", [None, "We talked."])
@pytest.mark.parametrize(("rule", "revocation"), PAIRS)
def test_a_revocation_some_turns_later_stays_as_long_as_its_rule(rule, revocation, reply):
    context = [*said("Hello.", rule), *talk_of_facts(900, 4), *said(revocation)]
    text = record_in(after_many_compactions(context, reply)).content
    assert rule in text and revocation in text


@pytest.mark.parametrize("reply", [None, "We talked."])
def test_a_kept_rule_is_shown_with_its_revocation_until_a_model_strikes_it(reply):
    rules, revocations = zip(*PAIRS, strict=True)
    kept = notes(rules=[f"keep: {rule}" for rule in rules])
    context = compact([*said(*rules), *talk_of_facts(900, 20)], reply=kept)
    context = after_many_compactions([*context, *said(*revocations)], reply)
    assert all(revocation in record_in(context).content for revocation in revocations)
    revoked = notes(rules=[f"revoked: {rule} => {later}" for rule, later in PAIRS])
    assert not record_in(compact([*context, *talk_of_facts(800, 15)], reply=revoked)).record.rules


def test_a_short_prompt_waits_for_a_model_however_much_follows_it():
    context = after_many_compactions([*talk_of_facts(900, 20), *said("Bun suits us?")], None)
    assert "Bun suits us?" in [said.text for said in record_in(context).record.unread]
