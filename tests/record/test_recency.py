"""Newer evidence is worth more."""

from tests.support.histories import busywork, call, excerpts, record, user

TREES = ("alder", "birch", "cedar", "elder", "hazel", "larch", "maple", "olive", "rowan", "willow")


def survey(place, remark):
    rows = (f"the {tree} at the {place} {remark}" for tree in TREES)
    return call("shell", "\n".join(rows), command=f"survey {place}")


def test_newer_output_is_quoted_before_older_that_would_cost_less():
    old = [m for place in ("gate", "mill", "pond", "barn") for m in survey(place, "is sound")]
    pause = [m for _ in range(60) for m in call("shell", "", command="true")]
    new = survey("bridge", "is sound enough")
    history = [user("Look around."), *old, *pause, *new, *busywork(1)]
    quoted = {e.title: len(e.lines) for e in excerpts(record(history, 700), "called")}
    assert quoted["survey bridge"] == len(TREES) > quoted.get("survey gate", 0)
