"""Long runs: finishing, limits, handovers and summaries in the background."""

import random
import re
import threading
from itertools import count, pairwise
from pathlib import Path

import pytest

from tests.support.product import chat, exported, is_summary_request, prose, script
from tests.support.server import Reply, Server, call, error

TASK = "Count the sheep, and never touch the goats."
DONE = call("complete", summary="Done.")
CLOSED = Reply(calls=[("todo", {"items": []}), *DONE.calls])


def work(n, words=120):
    return Reply(f"Step {n}: {prose(n, words)}", [("todo", {"items": [f"sheep {n}"]})], piece=400)


def used_pct(request):
    return int(re.findall(r"used_pct=(\d+)", request.messages[-1]["content"])[-1])


@pytest.mark.parametrize("mode", ["auto", "model"])
def test_two_thousand_steps_under_faults(mode):
    steps, summaries, numbers = random.Random(1), random.Random(2), count(1)
    faults = [error(429, retry_after=0), error(503, retry_after=0)]

    def respond(request):
        if is_summary_request(request):
            return summaries.choice(
                [*faults, "", Reply("Cut", finish="length"), "Counting.", "On."]
            )
        luck = steps.random()
        if luck < 0.03:
            return Reply("Half a", drop=True) if luck < 0.005 else steps.choice(faults)
        n = next(numbers)
        if n > 2_000:
            return DONE
        if mode == "model" and used_pct(request) >= 75 and n % 300 > 60:
            return call("new_session", summary=f"Counted {n}.")
        return work(n, 40)

    with Server(8_000, respond=respond, record=False) as server:
        done = chat(server, "--json", "--until-complete", "--compaction", mode, TASK, timeout=600)
    assert done.events[-1]["status"] == "completed"
    assert TASK in server.requests[-1].text
    assert not server.violations and not server.overflows
    reasons = {event["reason"] for event in done.of_type("compaction")}
    assert reasons == ({"threshold"} if mode == "auto" else {"model", "threshold"})
    assert done.events[-1]["cached_share"] >= 0.9


def test_an_idle_model_is_nudged_twice_with_its_todos(server):
    items = [{"text": "shear", "status": "paused"}, {"text": "feed", "status": "completed"}]
    server.queue(call("todo", items=items))
    assert "2 nudges" in chat(server, "--until-complete", TASK, expect=3).err
    assert len(server.requests) == 4
    nudge = server.requests[-1].messages[-1]["content"]
    assert "shear" in nudge and "feed" not in nudge


def test_work_between_stops_is_not_idle(server):
    for n in range(4):
        server.queue("Pausing.", call("shell", command=f"echo {n}"))
    server.queue(DONE)
    assert chat(server, "--until-complete", "-y", TASK).out.endswith("Done.\n")


def test_a_failed_check_goes_back_to_the_model(server):
    server.queue(DONE, call("write", path="proof", content=""), DONE)
    assert chat(server, "-y", "--verify", "ls proof", TASK).out == "Done.\n"
    assert "No such file" in server.requests[1].messages[-1]["content"]


def test_failed_checks_are_bounded(server):
    server.respond = lambda _: DONE
    done = chat(server, "--verify", "pytset", TASK, expect=3)
    assert done.out == "" and len(server.requests) == 4 and "not found" in done.err
    chat(server, "-c", "go on")
    assert "Not complete" in server.requests[-1].messages[-3]["content"]
    assert "'--verify': it is empty" in chat(server, "--verify", "", TASK, expect=2).err


def test_a_signal_during_a_check_keeps_its_exit_code(server):
    server.queue(DONE)
    chat(server, "--verify", "kill $PPID; sleep 30", TASK, expect=143)


def test_a_model_is_told_that_its_reply_was_cut(server):
    cut_call = Reply(calls=[("write", '{"path": "a", "cont')], finish="length")
    server.queue(cut_call, Reply("So", finish="length"), DONE)
    chat(server, "--until-complete", TASK)
    assert all("cut off" in request.messages[-1]["content"] for request in server.requests[1:])


def test_a_turn_that_ends_in_silence_says_so(server):
    server.queue(work(1), "")
    assert "without an answer" in chat(server, TASK).err


def test_max_steps_counts_summaries():
    numbers = count()
    with Server(
        4_000, respond=lambda r: "So." if is_summary_request(r) else work(next(numbers))
    ) as server:
        chat(server, "--max-steps", 40, TASK, expect=3)
    assert len(server.requests) == 40 and any(map(is_summary_request, server.requests))


def test_max_cost_holds_with_summaries():
    numbers = count()

    def respond(request):
        reply = Reply("So.") if is_summary_request(request) else work(next(numbers))
        usage = {"prompt_tokens": request.tokens, "completion_tokens": 9, "cost": 0.01}
        return Reply(reply.text, reply.calls, usage=usage)

    with Server(4_000, respond=respond) as server:
        result = chat(server, "--json", "--max-cost", 0.405, TASK, expect=3).events[-1]
    assert 39 <= len(server.requests) <= 40
    assert result["cost"] == pytest.approx(0.01 * len(server.requests), abs=0.011)
    assert 0 < result["summary_cost"] < result["cost"] <= 0.405


def test_max_cost_without_a_price_stops_the_run(server):
    server.respond = lambda _: work(1)
    assert "cannot hold" in chat(server, "--max-cost", 5, TASK, expect=3).err


@pytest.mark.parametrize(
    ("commands", "most"),
    [(["true"], 8), (["true", "false"], 16), (["true", "false", ":"], 24), (["date +%N"], 30)],
)
def test_a_model_that_repeats_itself_is_stopped(server, commands, most):
    server.respond = lambda _: call("shell", command=commands[server.count % len(commands)])
    assert "repeating" in chat(server, "-y", TASK, expect=3).err
    assert server.count == most


def test_todos_survive_compaction_fork_and_resume(server):
    server.queue(call("todo", items=[{"text": "shear", "status": "In progress"}]))
    script(server, [*(prose(n, 400) for n in range(6)), "/compact rules", "/fork b"])
    assert script(server, ["/todo", "go"], name="b").out.startswith("[>] shear\n")
    assert "shear" in server.requests[-1].messages[1]["content"]


def test_the_model_is_told_its_context_only_in_model_mode(server):
    chat(server, TASK)
    assert (
        "new_session" not in server.requests[0].tools and "used_pct" not in server.requests[0].text
    )
    script(server, ["/autocompact model"])
    server.queue(work(1), work(2))
    chat(server, TASK)
    requests = server.requests[1:]
    assert "new_session" in requests[0].tools
    for request in requests:
        status = re.search(
            r"used_pct=(\d+) remaining_tokens=(\d+) context_window=128000]$", request.text
        )
        assert abs(128_000 - int(status[2]) - request.tokens) < 400
    assert all(b.prompt.startswith(a.prompt) for a, b in pairwise(requests))


def test_a_handover(server):
    Path("AGENTS.md").write_text("Mind the gate.")
    handovers = [call("new_session", summary=" "), call("new_session", summary="Nine are counted.")]
    server.queue(*(work(n, 400) for n in range(9)), *handovers, CLOSED)
    done = script(server, ["/pin Hats on.", TASK], "--compaction", "model", "--json")
    *_, retried, after = server.requests
    assert "blank" in retried.messages[-1]["content"]
    assert [event["reason"] for event in done.of_type("compaction")] == ["model"]
    assert after.tokens < retried.tokens * 0.6 and after.text.count("Nine are counted.") == 1
    assert all(text in after.text for text in ("Mind the gate.", "Hats on.", "sheep 8", TASK))


def test_steps_go_on_while_the_summary_is_written():
    numbers, began, release, during = count(1), threading.Event(), threading.Event(), []

    def respond(request):
        if is_summary_request(request):
            began.set()
            assert release.wait(60)
            return "Written in the background."
        n = next(numbers)
        if "Written in the background." in request.text:
            return DONE
        if began.is_set() and not release.is_set():
            during.append(n)
        if len(during) == 3:
            release.set()
        return work(n)

    with Server(16_000, respond=respond) as server:
        chat(server, "--max-steps", 150, TASK)
    assert len(during) == 3 and not server.violations
    assert sum(map(is_summary_request, server.requests)) == 1
    replies = [m["content"] for m in server.requests[-1].messages if m["role"] == "assistant"]
    assert {work(n).text for n in during[1:]} <= set(replies)
    assert re.search(r"- Chapter \(1\.\d+ to 1\.\d+\).*: Written in the", server.requests[-1].text)


def test_a_late_summary_is_not_waited_for_and_not_wasted():
    numbers, release = count(1), threading.Event()

    def respond(request):
        if is_summary_request(request):
            assert release.wait(60)
            return "Better late."
        if "Better late." in request.text:
            return DONE
        if (n := next(numbers)) == 40:
            release.set()
        return work(n)

    with Server(4_000, respond=respond) as server:
        done = chat(server, "--json", "--name", "c", "--max-steps", 150, TASK)
    strategies = [event["strategy"] for event in done.of_type("compaction")]
    assert strategies[0] == "rules" and strategies[-1] == "auto"
    assert TASK in server.requests[-1].text and not server.violations and not server.overflows
    texts = [m["content"] for m in exported() if m["role"] == "assistant" and m["content"]]
    assert [int(text.split()[1][:-1]) for text in texts] == list(range(1, len(texts) + 1))


def test_a_summary_is_discarded_when_the_history_changes():
    def respond(request):
        return (
            Reply(f"Summary of {request.text.count('Turn ')}.")
            if is_summary_request(request)
            else "Ok."
        )

    lines = [f"Turn {n}: {prose(n, 100)}" for n in range(200)]
    with Server(16_000, respond=respond) as server:
        script(server, lines, name="probe")
        turns = (
            next(at for at, request in enumerate(server.requests) if is_summary_request(request))
            + 1
        )
        seen = len(server.requests)
        script(
            server,
            [
                *lines[:turns],
                "/undo",
                "/undo",
                "/undo",
                *(f"Other {prose(n, 100)}" for n in range(40)),
            ],
        )
    first, second = [r for r in server.requests[seen:] if is_summary_request(r)][:2]
    assert f"Summary of {first.text.count('Turn ')}." not in server.requests[-1].text
    assert f"Summary of {second.text.count('Turn ')}." in server.requests[-1].text


def test_a_short_run_pays_for_no_summary():
    with Server(8_000) as server:
        server.queue(work(1, 1_200), work(2, 1_200), CLOSED)
        chat(server, TASK)
    assert len(server.requests) == 3


def test_a_single_slot_server_gets_one_request_at_a_time():
    numbers, busy, clashes = count(1), threading.Lock(), []

    def respond(request):
        if not busy.acquire(blocking=False):
            clashes.append(request)
            return "Clash."
        server.stopped.wait(0.4 if is_summary_request(request) else 0)
        busy.release()
        return (
            "So." if is_summary_request(request) else work(n) if (n := next(numbers)) < 40 else DONE
        )

    with Server(4_000, respond=respond) as server:
        server.pages["/props"] = {"total_slots": 1, "default_generation_settings": {"n_ctx": 4_000}}
        server.pages["/v1/models"] = {"data": [{"id": server.model, "owned_by": "llamacpp"}]}
        done = chat(server, "--json", TASK)
    assert not clashes
    assert {event["strategy"] for event in done.of_type("compaction")} == {"auto"}


def test_memory_is_off_unless_asked_for(server, tmp_path):
    chat(server, "--name", "old", "The goat is called Hildegard.")
    chat(server, "The cow is called Bertha.", cwd=tmp_path)
    for flag, known in (("--no-memory", False), ("--memory", True)):
        server.queue(call("recall", query="called"), call("recall", id="old:1.3"))
        chat(server, flag, "Hello")
        first, found, read = server.requests[-3:]
        assert ("Hildegard" in first.text) == known and "Bertha" not in read.text
        assert ("[old:1.3]" in found.messages[-1]["content"]) == known
        assert ("Hildegard" in read.messages[-1]["content"]) == known


def test_a_long_handover_is_kept_whole_or_refused():
    def directives(count):
        return "\n".join(f"{n}. Pen {n} holds the {prose(n, 6)}." for n in range(count))

    with Server(8_000) as server:
        server.queue(*(work(n, 200) for n in range(4)))
        server.queue(*(call("new_session", summary=directives(n)) for n in (160, 60)), CLOSED)
        chat(server, "--compaction", "model", TASK)
    assert "too long" in server.requests[-2].messages[-1]["content"]
    assert all(line in server.requests[-1].text for line in directives(60).split("\n"))


def test_handovers_in_a_row_are_stopped(server):
    server.respond = lambda _: call("new_session", summary=f"Take {server.count}.")
    assert "repeating" in chat(server, "--compaction", "model", "Hand over.", expect=3).err
    assert "The handover is done" in server.requests[1].messages[-1]["content"]


def test_complete_beside_a_refused_call_is_not_accepted(server):
    server.respond = lambda _: Reply(calls=[("shell", {"command": "touch a"}), *DONE.calls])
    assert chat(server, TASK, expect=3).out == ""


def test_a_dropped_reply_is_paid_for(server):
    def cost():
        return chat(server, "-m", "gpt-5.5", "--json", TASK).events[-1]["cost"]

    plain = min(cost(), cost())  # The second finds the cache warm.
    server.queue(Reply("Half a", drop=True))
    assert cost() > 1.5 * plain
