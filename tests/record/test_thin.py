"""A history of many windows is thinned to a size, and keeps what matters most."""

import random

import pytest

from gptcompact.messages import steps
from gptcompact.record.thin import thinned_steps
from tests.support.histories import answer, call, numbered, user


def history(turns, output=5_000):
    messages = []
    for n in range(turns):
        messages += [user(f"Prompt {n}."), *call("shell", "x" * output, command=f"scan {n}")]
        messages.append(answer(f"Answer {n}."))
    return steps(numbered(messages))


def texts(some):
    return [message.content for step in some for message in step]


def test_a_history_that_fits_is_unchanged():
    assert thinned_steps(history(3), 100_000) == history(3)


def test_prompts_and_answers_outlast_outputs_which_are_cut_visibly():
    kept = texts(thinned_steps(history(100), 60_000))
    assert all(f"Prompt {n}." in kept and f"Answer {n}." in kept for n in range(100))
    outputs = [text for text in kept if text.startswith("x")]
    assert len(outputs) < 100 and "[…]" in outputs[0] and outputs[-1] == "x" * 5_000


def test_the_shortest_prompts_outlast_pastes_however_old():
    pastes = [[user(f"{n} " * 700)] for n in range(200)]
    assert thinned_steps([[user("No tabs.")], *pastes], 20_000)[0] == [user("No tabs.")]


def test_the_newest_steps_stay_whole_when_asked_even_beyond_the_size():
    whole = history(10)
    assert thinned_steps(whole, 1_000, whole=6)[-6:] == whole[-6:]


@pytest.mark.parametrize("seed", range(20))
def test_it_fits_and_keeps_whole_steps_in_their_order(seed):
    dice = random.Random(seed)
    whole, chars = history(dice.randint(1, 80), dice.randint(1, 9_000)), dice.randint(500, 90_000)
    kept = thinned_steps(whole, chars)
    assert sum(map(len, texts(kept))) <= chars
    ids = [[message.id for message in step] for step in kept]
    assert ids == [each for step in whole if (each := [m.id for m in step]) in ids]
