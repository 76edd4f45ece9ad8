#!/usr/bin/env python3
"""Measure what a model can still answer about a conversation after its compactions.

    scripts/measure_questions.py TRANSCRIPT_OR_FOLDER... -m MODEL [--base-url URL]

The start of each transcript is cut into stretches. The model writes questions on each stretch,
with their answers. Each method then compacts after every stretch, and the model answers from the
last context alone, with no way to look anything up. Last it grades all answers, shuffled and
unlabelled. Every request stands alone. A transcript takes about two dozen, most of them the size
of one stretch.
"""

import argparse
import random
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from statistics import mean

from measures import endpoint
from measures.endpoint import Ask
from measures.transcripts import exact_count, keep_tail, load_all, plain
from openai import OpenAIError

import gptcompact
from gptcompact.errors import Failure
from gptcompact.messages import Json, Message, steps
from gptcompact.search import message_text
from gptcompact.tokens import Count, size
from gptcompact.transcripts import to_openai

Method = Callable[[list[Message], list[Message]], list[Message]]

WRITE = """\
<conversation>
{text}
</conversation>

Write {number} questions that the user of this conversation might ask the assistant a day later, \
spread over all of it: what was asked for or decided and why, what was found, what failed, what \
was changed and with what result. Each has one short answer that the conversation states and that \
could not be guessed, and names its subject well enough to stand alone in a much longer \
conversation. Reply with only these lines:
Q: the question
A: its answer"""
SUMMARISE = """\
The context is about to be replaced by your summary of it. Call no tool. Summarise the whole \
conversation, any earlier summary included, for whoever continues it: the user's requests and \
rules, decisions and their reasons, findings, failures, what was changed, and what is next. Keep \
exact names and numbers. Use at most {words} words."""
ANSWER = """\
Do not go on with the work, and call no tool. Answer each question about this conversation from \
what you see above. Reply with one line for each, as "NUMBER. answer", or "NUMBER. unknown".

{questions}"""
GRADE = """\
Grade each answer against its reference. It is right if it gives the substance of the reference \
and does not contradict it. "Unknown" is wrong. Reply with one line for each answer, as \
"NUMBER. right" or "NUMBER. wrong".

{items}"""
SUMMARY_SHARE, TOKENS_PER_WORD = 0.5, 2  # The rolling summary may be as long as all our chapters.
RESULT_CHARS = 2_000


@dataclass(frozen=True)
class Question:
    text: str
    answer: str


def stretches_of(
    messages: list[Message], number: int, tokens: int, count: Count
) -> list[list[Message]]:
    """Empty if the transcript is too short. A cut never splits a call from its result."""
    stretches: list[list[Message]] = [[] for _ in range(number)]
    used = 0
    for step in steps(messages):
        if used < number * tokens:
            stretches[used // tokens] += step
        used += size(step, count)
    return stretches if all(stretches) else []


def said(text: str) -> list[Json]:
    return [{"role": "user", "content": text}]


def write_questions(stretch: list[Message], number: int, ask: Ask) -> list[Question]:
    text = "\n\n".join(f"[{message.role}]\n{message_text(message)}" for message in stretch)
    reply = ask(said(WRITE.format(text=text, number=number)))
    return [Question(*pair) for pair in re.findall(r"Q: (.+)\s+A: (.+)", reply)][:number]


def rolling(
    context: list[Message], stretch: list[Message], *, budget: int, ask: Ask, count: Count
) -> list[Message]:
    """One summary that is rewritten each time, and the newest steps that fit beside it."""
    words = int(budget * SUMMARY_SHARE / TOKENS_PER_WORD)
    summary = ask(to_openai(context + stretch) + said(SUMMARISE.format(words=words)))
    head = Message("user", f"[Summary of the earlier conversation]\n{summary}")
    return keep_tail([head, *stretch], budget, chars=RESULT_CHARS, count=count)


def ours(
    context: list[Message], stretch: list[Message], *, budget: int, ask: Ask | None
) -> list[Message]:
    return plain(gptcompact.compact(to_openai(context + stretch), budget, ask=ask))


def numbered(reply: str) -> dict[int, str]:
    return {int(n): text for n, text in re.findall(r"(?m)^\W*(\d+)[.):] *(.*)", reply)}


def answer(context: list[Message], questions: Sequence[Question], ask: Ask) -> list[str]:
    listed = "\n".join(f"{n}. {question.text}" for n, question in enumerate(questions, 1))
    answers = numbered(ask(to_openai(context) + said(ANSWER.format(questions=listed))))
    return [answers.get(n, "unknown") for n in range(1, len(questions) + 1)]


def grade(pairs: set[tuple[Question, str]], ask: Ask) -> dict[tuple[Question, str], bool]:
    order = sorted(pairs, key=repr)
    random.Random(0).shuffle(order)
    items = (
        f"{n}. Question: {question.text}\nReference: {question.answer}\nAnswer: {given}"
        for n, (question, given) in enumerate(order, 1)
    )
    grades = numbered(ask(said(GRADE.format(items="\n\n".join(items)))))
    if missing := [n for n in range(1, len(order) + 1) if n not in grades]:
        raise Failure(f"The model graded no answer number {missing[0]}. Use a stronger one.")
    return {pair: grades[n].lower().startswith("right") for n, pair in enumerate(order, 1)}


def measure(
    stretches: list[list[Message]], methods: dict[str, Method], each: int, ask: Ask
) -> dict[tuple[str, int], list[bool]]:
    """By method and number of compactions, whether each question was answered rightly."""

    def run(method: Method) -> dict[int, list[tuple[Question, str]]]:
        contexts = list(accumulate(stretches, method, initial=[]))
        results = {}
        for number in sorted({1, len(stretches)}):
            asked = [question for job in written[:number] for question in job.result()]
            results[number] = list(zip(asked, answer(contexts[number], asked, ask), strict=True))
        return results

    with ThreadPoolExecutor(len(stretches) + len(methods)) as pool:
        written = [pool.submit(write_questions, stretch, each, ask) for stretch in stretches]
        runs = dict(zip(methods, pool.map(run, methods.values()), strict=True))
    answers = {(name, n): pairs for name, found in runs.items() for n, pairs in found.items()}
    grades = grade({pair for pairs in answers.values() for pair in pairs}, ask)
    return {key: [grades[pair] for pair in pairs] for key, pairs in answers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--budget", type=int, default=8_000)
    parser.add_argument("--compactions", type=int, default=6)
    parser.add_argument("--stretch", type=int, default=30_000, help="tokens between compactions")
    parser.add_argument("--questions", type=int, default=6, help="for each stretch")
    parser.add_argument("--method", action="append", choices=["notes", "rules", "rolling"])
    endpoint.add_options(parser, required=True)
    options = parser.parse_args()
    warnings.simplefilter("error", UserWarning)  # Rules must not stand in unnoticed for notes.

    count, ask, budget = cache(exact_count()), endpoint.asker(options), options.budget
    methods: dict[str, Method] = {
        "notes": partial(ours, budget=budget, ask=ask),
        "rules": partial(ours, budget=budget, ask=None),
        "rolling": partial(rolling, budget=budget, ask=ask, count=count),
    }
    methods = {name: methods[name] for name in options.method or ("notes", "rolling")}
    cut = partial(stretches_of, number=options.compactions, tokens=options.stretch, count=count)
    cases = list(filter(None, map(cut, load_all(options.transcripts))))
    if not cases:
        raise Failure("No transcript is long enough. Lower --compactions or --stretch.")

    rows = defaultdict(list)
    with ThreadPoolExecutor(options.parallel) as pool:
        work = partial(measure, methods=methods, each=options.questions, ask=ask)
        for result in pool.map(work, cases):
            for key, grades in result.items():
                rows[key].append(grades)
    for (name, number), groups in rows.items():
        grades = [right for group in groups for right in group]
        each = " ".join(f"{mean(group):.2f}" for group in groups)
        print(f"{name:8} after {number}: {mean(grades):.3f} of {len(grades)}  ({each})")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, OpenAIError, UserWarning) as error:
        sys.exit(f"measure: {error}")
