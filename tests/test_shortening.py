import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptcompact.shortening.outputs import shorten
from gptcompact.tokens import estimate, upper_bound

OMITTED = re.compile(r"\[… lines (\d+)-(\d+) omitted.*\]")


def log(lines=5000, **special):
    rows = [
        f"12:00:{n % 60:02} INFO request {n} served in {n % 97} ms" for n in range(1, lines + 1)
    ]
    for number, text in special.items():
        rows[int(number[1:]) - 1] = text
    return "\n".join(rows)


def assert_numbered_truly(short, original):
    lines, number = original.split("\n"), 1
    for line in short.split("\n"):
        if gap := OMITTED.fullmatch(line):
            assert int(gap[1]) == number
            number = int(gap[2]) + 1
        else:
            assert line == lines[number - 1]
            number += 1
    assert number == len(lines) + 1


def test_text_that_fits_is_unchanged():
    text = log(50) + "\r\n\n"
    assert shorten(text, estimate(text), estimate, "1.2") is text


def test_keeps_the_start_the_end_and_an_error_between():
    text = log(n2500="ERROR disk /dev/sda1 is full", n5000="[exit 1]")
    short = shorten(text, 300, estimate, "3.17")
    assert short.startswith("12:00:01 INFO request 1 ")
    assert "ERROR disk /dev/sda1 is full" in short
    assert short.endswith("\n[exit 1]")
    assert re.search(r"lines (\d+)-\d+ omitted; recall 3.17 with offset \1\]", short)
    assert_numbered_truly(short, text)


def test_a_line_that_stands_out_needs_no_known_word():
    assert "Datenträger voll" in shorten(log(n3100="Datenträger voll"), 400, estimate)


def test_a_rare_error_is_not_drowned_by_a_common_one():
    rows = [f"ERROR retry {n} timed out" for n in range(50_000)]
    rows[31_000] = "ERROR certificate has expired"
    short = shorten("\n".join(rows), 400, estimate)
    assert "certificate has expired" in short
    assert short.count("timed out") < 30


def test_a_failing_test_keeps_its_message():
    words = "".join(chr(97 + n % 26) + chr(97 + n // 26 % 26) + " " for n in range(676)).split()
    rows = [f"tests/test_{word}.py::test_errors_by_default PASSED" for word in words]
    rows[300:300] = ["FAILED tests/test_tax.py::test_rate", "    expected 19, got 21"]
    short = shorten("\n".join(rows), 300, estimate)
    assert "FAILED tests/test_tax.py::test_rate\n    expected 19, got 21" in short


def test_repeats_are_folded_however_much_room_there_is():
    assert shorten("waiting\n" * 100_000, 5000, estimate).count("waiting") < 10


def test_shortening_again_keeps_the_original_line_numbers():
    text = log(n1200="fatal: bad object", n4000="Error: no route")
    twice = shorten(shorten(text, 1500, estimate, "1.4"), 250, estimate, "1.4")
    assert "fatal: bad object" in twice
    assert_numbered_truly(twice, text)


def test_one_huge_line_keeps_its_ends_and_its_error():
    text = "begin " + "datum, " * 200_000 + "error: quota exceeded, " + "datum, " * 200_000 + "end"
    short = shorten(text, 400, estimate, "2.2")
    assert all(part in short for part in ("begin", "quota exceeded", "end", "recall 2.2"))


@pytest.mark.parametrize("unit", ["x\n", "x", "\n", "語"])
def test_huge_text_is_not_counted_whole(unit):
    counted = []

    def count(text):
        counted.append(len(text))
        return estimate(text)

    assert estimate(shorten(unit * 2_000_000, 500, count)) <= 500
    assert sum(counted) < 100_000


PIECES = st.sampled_from(["\n", "\r\n", "error ", "ok", " ", "語😀", "\ud800", "x" * 500, "12"])


@given(
    st.lists(PIECES | st.just("\n[… lines 2-9 omitted]\n"), max_size=200).map("".join),
    st.integers(0, 400),
    st.sampled_from([estimate, upper_bound]),
)
def test_it_always_fits(text, budget, count):
    assert count(shorten(text, budget, count, "10.200")) <= budget
