"""Compaction of live conversations, under everything that can go wrong."""

import re
import signal
from itertools import count, pairwise
from pathlib import Path

import pytest

from gptcompact.search import page
from tests.support.product import (
    chat,
    configure,
    exported,
    is_summary_request,
    logs,
    prose,
    script,
    start,
)
from tests.support.server import Reply, Server, call, error

SUMMARY = "We are counting sheep."
RULE = "Do not push to the main branch."


@pytest.fixture
def small():
    with Server(4_000, respond=lambda r: SUMMARY if is_summary_request(r) else "Fine.") as server:
        yield server
    assert not server.violations


def chatter(turns, words=150):
    return [f"Turn {n}: {prose(n, words)}" for n in range(turns)]


def chats(server):
    return [request for request in server.requests if not is_summary_request(request)]


def summaries(server):
    return list(filter(is_summary_request, server.requests))


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_two_hundred_tool_steps_through_a_small_window(api):
    task, numbers = "Number the sheep, and never touch the goats.", count(1)

    def respond(request):
        if is_summary_request(request):
            return SUMMARY
        n = next(numbers)
        if n > 200:
            return call("complete", summary="All counted.")
        return call("shell", command=f"echo sheep-{n}; seq {n}000 {n}060")

    with Server(8_000, respond=respond) as server:
        done = chat(server, "--api", api, "--name", "c", "-y", task)
    assert done.out == "All counted.\n"
    assert not server.violations and not server.overflows
    assert all(task in request.text for request in server.requests)
    compactions = done.err.count("auto-compact:")
    assert 3 <= compactions <= 20
    assert len(summaries(server)) - compactions in (0, 1)  # The run may end before the last is due.
    results = [m["content"] for m in exported() if m["role"] == "tool"]
    assert [text.split()[0] for text in results[:200]] == [f"sheep-{n}" for n in range(1, 201)]
    assert sum(r.cached for r in server.requests) >= 0.9 * sum(r.tokens for r in server.requests)


def test_a_rule_outlives_twenty_compactions(small):
    done = script(small, [RULE, *chatter(110, 300)])
    assert done.err.count("auto-compact:") >= 20
    assert all(RULE in request.text for request in chats(small))
    assert not small.overflows


def test_the_summary_request_extends_the_last_request(small):
    script(small, [*chatter(6), "/compact the goats"])
    *_, last, summary = small.requests
    assert summary.prompt.startswith(last.prompt)
    assert "the goats" in summary.messages[-1]["content"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (error(500, "On fire.", retry_after=0), "On fire"),
        (error(429, "Slow down.", retry_after=0), "Slow down"),
        (Reply("BAD", drop=True), "summary failed"),
        (Reply(""), "wrote nothing"),
        (Reply(reasoning="BAD"), "wrote nothing"),
        (Reply("<think>BAD</think>"), "wrote nothing"),
        (Reply("BAD", finish="length"), "cut off"),
        (Reply("BAD", calls=[("shell", {"command": "touch ran"})]), "called a tool"),
        (Reply('<tool_call>{"name": "BAD"}</tool_call>'), "wrote no notes"),
    ],
)
def test_a_failed_summary_is_reported_and_rules_stand_in(small, tmp_path, bad, cause):
    small.respond = lambda request: bad if is_summary_request(request) else "Fine."
    for line in [RULE, *chatter(3, 700)]:
        err = chat(small, "--name", "c", "-y", line).err
        assert line in small.requests[-1].messages[-1]["content"]
    assert "auto-compact: the summary failed" in err and cause in err
    assert RULE in small.requests[-1].text and "BAD" not in small.requests[-1].text
    assert not (tmp_path / "work" / "ran").exists()


def test_ctrl_c_during_a_summary_changes_nothing(small, home):
    script(small, chatter(6))
    before = [path.read_bytes() for path in logs(home)]
    small.queue(Reply(SUMMARY, delay=30))
    process = start(small, "--name", "c", "/compact")
    assert process.stderr.readline() == "Summarising\n"
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert [path.read_bytes() for path in logs(home)] == before


def test_nothing_to_gain_costs_no_request(small):
    done = script(small, ["hi", "/compact", *chatter(5), "/compact rules", "/compact"])
    assert done.err.count("nothing to gain") == 2
    assert not summaries(small)


def test_strategies(small):
    for strategy, expected in (("rules", 0), ("resume", 1), ("auto", 1)):
        done = script(small, [*chatter(6), f"/compact {strategy}", "next"], "--json", name=strategy)
        [event] = done.of_type("compaction")
        assert event["strategy"] == strategy and event["tokens_after"] < event["tokens_before"]
        assert small.requests[-1].text.count(SUMMARY) == expected


def test_resume_without_its_summary_changes_nothing(small, home):
    script(small, chatter(6))
    small.respond = lambda _: ""
    assert "Nothing was changed" in script(small, ["/compact resume"], expect=1).err
    assert len(logs(home)) == 1


def test_preview_changes_nothing(small, home):
    done = script(small, [RULE, *chatter(6), "/compact rules --preview"])
    assert RULE in done.out and len(logs(home)) == 1


def test_undo_brings_back_the_context_and_keeps_later_turns(small):
    script(small, [*chatter(6), "later", "last"], name="unbroken")
    expected = small.requests[-1].messages
    script(small, [*chatter(6), "/compact rules", "later", "/compact --undo", "last"])
    assert small.requests[-1].messages == expected
    assert "no compaction" in script(small, ["/compact --undo"], expect=1).err


def test_pins_survive_until_unpinned(small):
    pin = "the kettle goes on the left"
    script(small, ["first", f"/pin {pin}", *chatter(40)])
    assert all(pin in request.text for request in chats(small)[1:])
    assert script(small, ["/pin"]).out == f"1. {pin}\n"
    script(small, ["/unpin kettle", "next"])
    assert f"No longer pinned: {pin}" in small.requests[-1].messages[-1]["content"]
    script(small, chatter(30))
    assert pin not in small.requests[-1].text
    assert "no room" in script(small, ["/pin " + prose(1, 3_000)], expect=1).err


@pytest.mark.parametrize("reopening", [[], ["/fork b"]])
def test_a_resume_or_fork_sends_what_an_unbroken_run_would(small, reopening):
    lines = [RULE, *chatter(6), "/compact", "more"]
    script(small, [*lines, "last"], name="unbroken")
    expected = small.requests[-1].messages
    script(small, lines)
    script(small, [*reopening, "last"])
    assert small.requests[-1].messages == expected


@pytest.mark.parametrize("numbers", [True, False])
def test_an_overflow_teaches_the_real_window(small, numbers):
    if not numbers:
        answer, small.window = small.respond, None
        refusal = error(400, "Please reduce the length of the messages or completion.")
        small.respond = lambda request: refusal if request.tokens > 4_000 else answer(request)
    done = script(small, [RULE, *chatter(40)], "--context-window", "100k")
    assert "(overflow; " in done.err
    assert sum(request.tokens > 4_000 for request in small.requests) <= 2
    assert RULE in small.requests[-1].text


def test_a_rate_limit_is_no_overflow(small):
    small.queue(error(429, "Too many tokens per minute.", retry_after=0))
    assert "compact" not in script(small, ["hello"]).err


def test_a_smaller_model_gets_its_summary_in_parts(small):
    small.window = 50_000
    script(small, [RULE, *chatter(60)])
    small.window, seen = 4_000, len(small.requests)
    script(small, ["/model test-model 4k", "next"])
    *parts, last = small.requests[seen:]
    assert len(parts) > 3 and not small.overflows
    assert all(f"Turn {n}:" in "".join(part.text for part in parts) for n in range(60))
    assert RULE in last.text and SUMMARY in last.text


def test_the_summary_model_writes_the_summaries(small):
    script(small, [*chatter(6), "/compact"], "--summary-model", "cheap")
    assert {request.body["model"] for request in chats(small)} == {"test-model"}
    assert {request.body["model"] for request in summaries(small)} == {"cheap"}


def test_fixed_parts_that_cannot_fit_give_the_numbers(server):
    done = chat(server, "--context-window", "1k", "-s", prose(1, 900), "hello", expect=1)
    assert "1,000" in done.err and "875" in done.err and done.err.count("\n") == 1
    assert not server.requests


def test_with_compaction_off_a_full_window_is_an_error(small):
    done = script(small, chatter(30), "--compaction", "off", expect=1)
    assert "compaction is off" in done.err and not summaries(small) and not small.overflows


@pytest.mark.parametrize("usage", [None, 3, 10**9, 900])
def test_doubtful_usage_is_not_believed(small, usage):
    small.respond = lambda _: Reply("Fine.", usage=usage)
    done = script(small, [*chatter(30), "/status"], "--json")
    assert done.of_type("output")[0]["data"]["counts"] == "estimated"
    assert not small.overflows and 1 <= len(done.of_type("compaction")) <= 10


def test_a_count_from_before_a_compaction_is_not_shown(small):
    done = script(small, [*chatter(6), "/status", "/compact rules", "/status"], "--json")
    before, after = (event["data"] for event in done.of_type("output"))
    assert (before["counts"], after["counts"]) == ("reported", "estimated")
    assert after["tokens"] == done.of_type("compaction")[0]["tokens_after"] < before["tokens"]


def test_requests_only_grow_between_compactions(small):
    done = script(small, chatter(40))
    breaks = sum(not b.prompt.startswith(a.prompt) for a, b in pairwise(chats(small)))
    assert breaks == done.err.count("auto-compact:") > 0


def test_a_prompt_brings_back_archived_passages(small, home):
    configure(home, 'strategy = "rules"')
    fact = "Biscuit the ferret sleeps inside the harmonium"
    small.queue("Hi.", f"{prose(1, 200)}. {fact}. {prose(2, 200)}")
    script(small, ["Hello.", "Tell me a story.", *chatter(60)])
    assert fact not in small.requests[-1].text
    earlier = small.requests[-1]
    script(small, ["Where does Biscuit the ferret sleep?"])
    assert fact in small.requests[-1].messages[-1]["content"]
    assert small.requests[-1].prompt.startswith(earlier.prompt)


def test_a_reply_that_fills_the_window_goes_on(small):
    while True:
        lines = [*chatter(1), "/status"]
        if script(small, lines, "--json").of_type("output")[0]["data"]["until_compaction"] < 300:
            break
    small.queue(Reply(prose(3, 1_100), finish="length"))
    done = script(small, ["write"])
    assert done.out.endswith("\nFine.\n") and "auto-compact:" in done.err


def test_a_stated_window_is_remembered_and_a_guessed_one_is_not(small):
    small.queue(error(400, "The input is too long.", code="context_length_exceeded"))
    assert "too long" in script(small, ["hi"], expect=1).err
    script(small, chatter(25), "--context-window", "100k")
    script(small, chatter(25), "--context-window", "100k")
    assert small.overflows == 1
    assert "window 100,000" in script(small, ["/model test-model 100k"]).err


@pytest.mark.parametrize("parallel", [1, 3])
def test_results_reach_the_model_whole_across_a_compaction(parallel):
    numbers, seen = count(1), []

    def respond(request):
        if is_summary_request(request):
            return SUMMARY
        if (n := next(numbers)) > 1:
            seen.append([m["content"].count("\n") for m in request.messages[-parallel:]])
        commands = [f"seq -f 'row {n}.{part} is %g' 60" for part in range(parallel)]
        return Reply(calls=[("shell", {"command": c}) for c in commands]) if n <= 40 else "Done."

    with Server(8_000, respond=respond) as server:
        done = chat(server, "-y", "Read them all.")
    assert done.err.count("auto-compact:") >= 2 and not server.violations
    assert seen == [[60] * parallel] * 40


@pytest.mark.parametrize("lines", [40, 120])
@pytest.mark.parametrize("prompt", [[], ["Implement this."]])
def test_a_long_task_stays_whole_while_it_is_worked_on(prompt, lines):
    spec = [f"{n}. Field {n} shows the {prose(n, 6)}." for n in range(lines)]
    numbers = count(1)

    def respond(request):
        if is_summary_request(request):
            return prose(1, 300)
        n = next(numbers)
        return call("shell", command=f"seq -f 'row {n} is %g' 60") if n <= 60 else "Done."

    with Server(8_000, respond=respond) as server:
        flags = ["--name", "c", "-y"]
        chat(server, *flags, "--max-steps", 30, *prompt, stdin="\n".join(spec), expect=3)
        done = chat(server, *flags, "Go on.")
    assert 2 <= done.err.count("auto-compact:") <= 10 and not server.overflows
    assert all(line in request.text for request in chats(server) for line in spec)


def test_a_misspelt_option_does_not_compact(small, home):
    done = script(small, [*chatter(6), "/compact rules now --prewiew"], expect=2)
    assert "Did you mean --preview?" in done.err and len(logs(home)) == 1


def reads(n):
    return [call("shell", command=f"seq -f 'row {n}.{m} is %g' 50") for m in range(n)]


def test_a_file_under_two_names_is_one_file(server):
    Path("cfg.py").write_text("TIMEOUT = 30\nHOST = 'primary'\nRETRIES = 3\n")
    write = call("write", path=str(Path.cwd() / "cfg.py"), content="TIMEOUT = 90\n")
    server.queue(call("read", path="cfg.py"), write, *reads(8))
    script(server, ["Change it.", "/compact rules", "next"], "-y")
    record = server.requests[-1].messages[1]["content"]
    assert "TIMEOUT = 90" in record and "TIMEOUT = 30" not in record


def test_a_completed_turn_is_recorded_as_finished_with_its_answer(server):
    server.queue(*reads(8), call("complete", summary="Ticket T-7 is closed."))
    server.queue(*reads(8), call("complete", summary="So is T-8."))
    script(server, ["Close T-7.", "Close T-8.", "/compact rules", "next"], "-y")
    record = server.requests[-1].messages[1]["content"]
    assert re.search(r"Assistant \S+: Ticket T-7 is closed.", record)
    assert "still being worked on" not in record and "Noted." not in record


@pytest.mark.parametrize("width", [100, 320, 321, 530, 70_000])
def test_the_offset_of_a_gap_leads_to_its_first_line(server, width):
    rows = [f"row {n} " + "x" * (width - 6) * (n < 4) for n in range(1, 3_000)]
    Path("log").write_text("\n".join(rows))
    server.queue(call("shell", command="cat log"))
    script(server, ["go"], "-y", "--context-window", "8k")
    shown = server.requests[-1].messages[-1]["content"]
    first, offset = re.search(r"lines (\d+)-.*offset (\d+)", shown).groups()
    assert page("\n".join(rows), int(offset), 1).text.startswith(f"row {first} ")
