"""A real model, with a real window. scripts/test builds it and names it in TRIAL_MODEL."""

import os

import pytest

from tests.support.product import exported, prose, run

MODEL = os.environ.get("TRIAL_MODEL")


@pytest.mark.skipif(not MODEL, reason="TRIAL_MODEL names no model")
def test_compactions_an_overflow_a_fork_and_a_resume(monkeypatch):
    monkeypatch.setenv("GPTCOMPACT_LOCAL_WINDOW", "512")
    rule = "Never call me Bob."
    turns = [f"Note {n}: {prose(n, 60)}. Answer with the one word OK." for n in range(11)]

    def talk(name, lines, *flags):
        """The toy samples freely, and now and then says nothing, which stops a script."""
        flags = ["--name", name, "--json", "--script", "-", *flags]
        done = run("chat", *flags, stdin="\n".join(lines), expect=None, timeout=1_500)
        assert done.code == 0 or "empty reply" in done.err, done.err
        rest = lines[len(done.of_type("turn_end")) :]
        return done.events + (talk(name, rest) if done.code and rest else [])

    lines = [f"{rule} Answer with the one word OK.", *turns, "/fork b"]
    events = talk("c", lines, "-m", f"local/{MODEL}", "--context-window", "8k")
    reasons = [event["reason"] for event in events if event["type"] == "compaction"]
    assert reasons[0] == "overflow" and len(reasons) >= 3
    assert any(event["type"] == "reply" for event in talk("b", ["Say OK."]))
    assert rule in exported("b", "--context")[1]["content"]
    said = [m["content"] for m in exported("b") if m["role"] == "user" and "name" not in m]
    assert said[1:-1] == turns
