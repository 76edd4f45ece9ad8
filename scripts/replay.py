#!/usr/bin/env python3
"""Serve recorded provider responses to a real session, and check what it makes of each.

    scripts/replay.py FOLDER

A recording is a JSON file with `exchanges`, each of which has `request`, `status`, `content_type`
and `body`. A word of the file's name may be a provider's, and `overflow` marks a request that was
too large. What a response holds is read a second time here, without the product's code.
"""

import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gptcompact import events
from gptcompact.errors import BudgetTooSmall, Failure
from gptcompact.messages import Message
from gptcompact.opening import open_session
from gptcompact.providers.presets import PRESETS
from gptcompact.turn import run_turn
from tests.support.claude import VOID
from tests.support.product import prose
from tests.support.server import Reply, Server, faults

SEALED = ("signature", "encrypted_content", "data")  # These must go back.
EARLIER_TURNS = 6  # So that an overflow leaves something to compact.


@dataclass
class Expected:
    text: str = ""
    calls: list = field(default_factory=list)
    usage: dict = field(default_factory=dict)
    sealed: set = field(default_factory=set)
    thought: str = ""  # Only where it must go back.
    failed: bool = False


def parsed(body):
    lines = [line[5:] for line in body.splitlines() if re.match(r"data: ?\{", line)]
    return [json.loads(line) for line in lines or [body]]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            yield from objects_in(inner)


def api_of(exchange):
    if "input" in (exchange["request"] or {}):
        return "responses"
    return "messages" if '"message_start"' in exchange["body"] else "chat"


def expected(stream, api):
    found, content = Expected(), stream
    if api == "responses":
        done = [event["item"] for event in stream if event.get("type", "").endswith("item.done")]
        content = done or stream[-1].get("output", [])
    for item in objects_in(content):
        found.sealed |= {item[key] for key in SEALED if item.get(key)}
        if "function" in item and "extra_content" in item:  # Gemini needs only those on calls.
            found.sealed.add(item["extra_content"]["google"]["thought_signature"])
        if item.get("type") in ("tool_use", "function_call"):
            found.calls.append(item["name"])
        found.calls += filter(None, [(item.get("function") or {}).get("name")])
        if item.get("type") in ("output_text", "text_delta"):
            found.text += item["text"]
    for event in stream:
        found.failed |= bool(event.get("error"))
        found.usage |= event.get("response", event).get("usage") or {}
        for choice in event.get("choices", ()):
            said = (choice.get("delta") or choice.get("message") or {}).get("content") or ""
            for part in [{"text": said}] if isinstance(said, str) else said:
                found.text += part.get("text", "")
                found.thought += "".join(inner["text"] for inner in part.get("thinking", ()))
    return found


class Waits(Exception):
    """The session is about to wait, which is not worth sitting through."""


class Run:
    """One recorded response in the middle of a conversation."""

    def __init__(self, path, exchange):
        self.events, self.outcome, self.response = [], None, None
        words = path.stem.split("-")
        provider = next((word for word in words if word in PRESETS), "openai")
        model = (exchange["request"] or {}).get("model", "recorded")
        headers = {"Content-Type": exchange["content_type"]}
        reply = Reply(status=exchange["status"], headers=headers, body=exchange["body"].encode())
        with Server(strict=False) as self.server:
            given = {"model": f"{provider}/{model}", "base_url": self.server.url, "save": False}
            given |= {"api": api_of(exchange), "context_window": 128_000, "strategy": "rules"}
            with open_session(self.listen, lambda _: events.Refusal(), **given) as (session, _):
                for number in range(EARLIER_TURNS * ("overflow" in words)):
                    run_turn(session, [Message("user", prose(number, 2_000))])
                self.events.clear()
                self.server.queue(reply)
                self.watch(session.model)
                try:
                    run_turn(session, [Message("user", "Go.")])
                    run_turn(session, [Message("user", "Go on.")])
                except (Failure, Waits) as stop:
                    self.outcome = stop

    def watch(self, model):
        """Keep the first response, since the recorded counts are not of this conversation."""
        ask = model.ask

        def watched(*arguments):
            response = ask(*arguments)
            self.response = self.response or response
            return response

        model.ask = watched

    def listen(self, event):
        self.events.append(event)
        if isinstance(event, events.Retry) and event.delay > 2:
            raise Waits

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def judge(path, exchange):
    """What happened, and whether that is right."""
    run, stream = Run(path, exchange), parsed(exchange["body"])
    # The test server cannot check the real provider's signatures.
    if bad := {fault for sent in run.server.requests for fault in faults(sent)} - {VOID}:
        return f"sent a bad request: {min(bad)}", False
    if isinstance(run.outcome, BudgetTooSmall):
        return f"said: {run.outcome}", "overflow" in path.stem
    if "overflow" in path.stem:
        reasons = [event.reason for event in run.seen(events.Compaction)]
        return f"compacted for {reasons}, then {run.outcome or 'answered'}", (
            reasons[:1] == ["overflow"] and not run.outcome
        )
    want = expected(stream, api_of(exchange))
    if exchange["status"] == 429:
        waits = [event.delay for event in run.seen(events.Retry)]
        told = re.search(r"retry in ([\d.]+)s", exchange["body"])
        return f"waited {waits} s", bool(waits) and waits[0] >= float(told[1] if told else 0)
    if exchange["status"] != 200 or want.failed:
        retried = run.response and run.response.message.content != want.text
        return f"failed, then {run.outcome or 'was asked again'}", bool(retried or run.outcome)
    wrong = [name for name, right in checks(run, want).items() if not right]
    said = f"{len(want.text)} characters, {len(want.calls)} calls, {len(want.sealed)} signatures"
    return f"wrong {', '.join(wrong)}" if wrong else said, not wrong


def checks(run, want):
    message, usage, counts = run.seen(events.Reply)[0].message, run.response.usage, want.usage
    inputs = ("prompt_tokens", "input_tokens", "cache_read_input_tokens")
    read = sum(counts.get(name, 0) for name in (*inputs, "cache_creation_input_tokens"))
    cost = counts.get("cost", counts.get("cost_in_usd_ticks", 0) / 1e10)
    cost += counts["cost_details"]["upstream_inference_cost"] if counts.get("is_byok") else 0
    later = run.server.requests[-1].body
    sent = {value for item in objects_in(later) for value in item.values() if type(value) is str}
    return {
        "ending": not run.outcome,
        "text": message.content == want.text,
        "calls": [call.name for call in message.calls] == want.calls,
        "arguments": all(isinstance(json.loads(call.arguments), dict) for call in message.calls),
        "input": (usage.input if usage else 0) == read,
        "cost": not cost or abs(usage.cost - cost) < 1e-12,
        "thoughts sent back": (want.sealed | {want.thought}) - {""} <= sent,
    }


def main(arguments):
    if len(arguments) != 1 or not (paths := sorted(Path(arguments[0]).resolve().glob("*.json"))):
        sys.exit(__doc__)
    verdicts = []
    with TemporaryDirectory() as home:
        os.environ["GPTCOMPACT_HOME"] = home
        os.chdir(home)
        for path in paths:
            for number, exchange in enumerate(json.loads(path.read_bytes())["exchanges"], 1):
                text, right = judge(path, exchange)
                verdicts.append(right)
                print(f"{'ok   ' if right else 'WRONG'} {path.stem} {number}: {text}")
    print(f"{sum(verdicts)} of {len(verdicts)} responses in {len(paths)} recordings are right.")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main(sys.argv[1:])
