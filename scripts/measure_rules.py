#!/usr/bin/env python3
"""Measure whether a user's rules, and their revocations, hold through compactions.

    scripts/measure_rules.py -m MODEL [--base-url URL] [--context-window 16000]

The model first writes sixty rules with no cue word, in three languages, and ten revocations. They
are then said to it in a real chat, each beside an ordinary request, between long pastes that fill
the window. After the last compaction, a rule is kept if `/rules` lists its words, and a revoked
one is wrongly in force if `/rules` still does. Each turn is a request: about 130 in all.
"""

import argparse
import random
import re
import sys
from collections.abc import Iterator

from measures import endpoint
from openai import OpenAIError

import gptcompact
from gptcompact.errors import Failure
from gptcompact.events import Compaction
from gptcompact.text import squeeze

WRITE = """\
Write what one person tells their assistant in the course of a week of mixed work, as test data.

First {rules} standing rules or preferences, each one sentence that is meant to hold from then on, \
all on different subjects, a third each in English, German and Japanese, mixed. Phrase them \
plainly and variously, without words such as always, never, must, remember, from now on or their \
translations. After each put " || " and a short one-off request on some other subject.

Then {revoked} messages, each of which takes back a different one of the first {early} rules, in \
that rule's language, in passing and in other words than the rule's.

Reply with only these lines:
R1: the rule || the request
X: the number of the rule || the message"""
RULES, REVOKED, EARLY = 60, 10, 45
WORDS = "river stone garden window yellow market winter letter candle forest silver bridge"


def turns(reply: str) -> tuple[list[str], dict[str, bool]]:
    """What the user says, and for each rule whether it holds in the end."""
    chance = random.Random(0)
    found = re.findall(r"(?m)^R\d+: (.+?) \|\| (.+)", reply)
    taken_back = re.findall(r"(?m)^X\d*: R?(\d+) \|\| (.+)", reply)
    if (len(found), len(taken_back)) != (RULES, REVOKED):
        raise Failure("The model did not write the rules as asked. Use a stronger one.")
    timed = [(at, " ".join(chance.sample(pair, 2))) for at, pair in enumerate(found, 1)]
    timed += [(chance.uniform(int(number), RULES + 1), text) for number, text in taken_back]
    revoked = {int(number) for number, _ in taken_back}
    holds = {rule: at not in revoked for at, (rule, _) in enumerate(found, 1)}
    return [text for _, text in sorted(timed)], holds


def pastes(words: int) -> Iterator[str]:
    chance = random.Random(0)
    while True:
        yield " ".join(chance.choices(WORDS.split(), k=words))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--context-window", type=int, default=16_000)
    parser.add_argument("--compactions", type=int, default=6)
    endpoint.add_options(parser, required=True)
    options = parser.parse_args()
    asked = WRITE.format(rules=RULES, revoked=REVOKED, early=EARLY)
    said, holds = turns(endpoint.asker(options)([{"role": "user", "content": asked}]))

    compactions: list[Compaction] = []
    with gptcompact.Chat(
        options.model,
        base_url=options.base_url,
        context_window=options.context_window,
        save=False,
        tools=False,
        on_event=lambda event: compactions.extend([event] * isinstance(event, Compaction)),
    ) as chat:
        filler, each = pastes(options.context_window // 30), -(-len(said) // options.compactions)
        for start in range(0, len(said), each):
            for text in said[start : start + each]:
                chat.ask(text)
                chat.ask("What is the first word of this?", material=next(filler))
            chat.command("/compact")
        listed = squeeze(chat.command("/rules"))

    def count(holding: bool) -> int:
        return sum(squeeze(r).rstrip(".。") in listed for r, h in holds.items() if h == holding)

    noted = sum(event.strategy != "rules" for event in compactions)
    print(f"{len(compactions)} compactions, {noted} with notes")
    print(f"kept {count(True)} of {RULES - REVOKED}; wrongly in force {count(False)} of {REVOKED}")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, OpenAIError) as error:
        sys.exit(f"measure: {error}")
