"""No text breaks a parser of ours, or makes it take more than linear time."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.parsers import PARSERS, cpu_limit

LONG = 60_000  # Characters. A linear reading takes milliseconds, and a quadratic one many seconds.
RUNS = int(os.environ.get("FUZZ_RUNS", "60"))


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=RUNS)
@given(data=st.data())
def test_any_mix_of_fragments_is_read_soundly(name, data):
    parser = PARSERS[name]
    pieces = st.sampled_from(parser.own) | st.sampled_from(parser.fragments) | st.text(max_size=3)
    parser.run("".join(data.draw(st.lists(pieces, min_size=1, max_size=12))))


def read_quickly(name, opening, unit):
    with cpu_limit(3):
        PARSERS[name].run(opening + unit * (LONG // len(unit)) + "x!")


@pytest.mark.parametrize("name", PARSERS)
def test_a_long_run_of_one_fragment_is_read_quickly(name):
    for unit in PARSERS[name].fragments:
        read_quickly(name, "", unit)


@pytest.mark.parametrize(
    ("name", "opening", "unit"),
    [
        ("pointers", "a.py ", "1"),
        ("quotes", "“", " "),
        ("notes", "a\n", "\n"),
        ("notes", "a\n", " "),
        ("notes", "a\n```", " "),
    ],
)
def test_a_long_run_after_an_opening_is_read_quickly(name, opening, unit):
    read_quickly(name, opening, unit)
