"""Random sequences of all that a user and a provider can do, against a simple model of history.

STATEFUL_RUNS=2000 makes it a long search.
"""

import json
import os
import shutil
from collections import deque
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gptcompact import events
from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.commands.transfer import exported
from gptcompact.errors import Failure
from gptcompact.events import Refusal
from gptcompact.log import reader
from gptcompact.log.records import position
from gptcompact.opening import open_session
from tests.support.product import is_summary_request, prose
from tests.support.server import Reply, Server, call, error
from tests.support.talk import wait_for_indexing

# The window that the product is told, and the real one. `mute` does not say what that is.
MODELS = {
    "small": (3_000, 3_000),
    "medium": (6_000, 6_000),
    "large": (16_000, 16_000),
    "overstated": (16_000, 5_000),
    "mute": (16_000, 5_000),
}
PASSING_FAULTS = {
    "429": error(429, "Rate limit reached.", retry_after=0),
    "500": error(500, retry_after=0),
    "drop": Reply("Half of a", drop=True),
}
SUMMARIES = {
    "good": Reply("The work goes on as planned."),
    "slow": Reply("The work goes on, slowly.", delay=0.2),
    "empty": Reply(""),
    "thoughts only": Reply(reasoning="Hmm."),
    "cut off": Reply("The work", finish="length"),
    "a call": call("shell", command="touch ran"),
    "too long": Reply(prose(0, 20_000), piece=50_000),
    "down": error(500, retry_after=0),
}
USAGES = [True, True, None, 1, -5, 10**30, {"prompt_tokens": "many", "output_tokens": 10**400}]

models = st.sampled_from(list(MODELS))
apis = st.sampled_from(["chat", "responses"])
picks = st.integers(0, 50)
tools = st.sampled_from(
    ["short", "long", "huge", "todo", "recall", "unknown", "broken", "handover"]
)
tool_steps = st.lists(tools, min_size=1, max_size=4)
plans = st.lists(tool_steps | st.sampled_from([*PASSING_FAULTS]), max_size=4)


@dataclass
class Said:
    role: str
    text: str | None  # None where only the product knows the whole text.
    id: str = ""


@dataclass
class Past:
    """What one conversation must hold."""

    said: list[Said] = field(default_factory=list)
    undone: list[Said] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)

    def cut(self, at):
        self.said, self.undone = self.said[:at], self.undone + self.said[at:]

    def last_prompt(self):
        return max((at for at, s in enumerate(self.said) if s.role == "user"), default=None)


class Provider:
    """Plays the model, and notes what it was sent."""

    def __init__(self):
        self.replies = deque()
        self.summary, self.usage = "good", True
        self.chats, self.too_large = [], []

    def __call__(self, request):
        name = request.body["model"]
        told, real = MODELS[name]
        if request.tokens > real:
            # A summary request may use the room kept for a reply, and has a fallback for this.
            if told == real and not is_summary_request(request):
                self.too_large.append(request.text)
            numbers = f" Its maximum context length is {real} tokens." * (name != "mute")
            return error(400, f"The input is too long.{numbers}", code="context_length_exceeded")
        if is_summary_request(request):
            return SUMMARIES[self.summary]
        if not request.tools:
            return "Notes on the parts so far."
        self.chats.append(request)
        reply = self.replies.popleft() if self.replies else Reply("Done.")
        return replace(reply, usage=self.usage, piece=4_000)


class Conversations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.opened = ExitStack(), ExitStack()
        self.home = Path(self.stack.enter_context(TemporaryDirectory())) / "home"
        self.stack.enter_context(patch.dict(os.environ, GPTCOMPACT_HOME=str(self.home)))
        self.provider = Provider()
        self.server = self.stack.enter_context(Server(None, respond=self.provider, record=False))
        self.pasts = {"first": Past()}
        self.events, self.files, self.outputs = [], {}, {}
        self.serial = 0

    def teardown(self):
        with self.stack:
            self.opened.close()
            wait_for_indexing()

    @property
    def past(self):
        return self.pasts[self.session.conversation.name]

    def mark(self, kind):
        self.serial += 1
        return f"{kind}{self.serial}x"

    def open(self, flags, emit):
        flags = flags | {"base_url": self.server.url, "yes": True, "interactive": self.interactive}
        return open_session(emit, lambda _: Refusal(), **flags)

    def enter(self, text, *allowed, material=""):
        """Whether it worked. It may fail only with one of the `allowed` words."""
        self.events.clear()
        self.provider.chats.clear()
        try:
            submit(self.session, self.commands, UserInput(text, "script", material))
        except Failure as failure:
            assert any(words in str(failure) for words in allowed), failure
            return False
        finally:
            assert not [e for e in self.events if "The hook " in getattr(e, "text", "")]
        return True

    def take_turn(self, text, prompt, *allowed, material=""):
        self.enter(text, "--max-parts", *allowed, material=material)
        self.provider.replies.clear()
        if any(isinstance(event, events.TurnEnd) for event in self.events):
            self.past.said.append(Said("user", prompt))
        for event in self.events:
            if isinstance(event, events.Reply | events.ToolEnd):
                self.past.said.append(self.expected(event))
        gone = {said.text.split()[0] for said in self.past.undone if said.role == "user"}
        gone -= {said.text.split()[0] for said in self.past.said if said.role == "user"}
        for request in self.provider.chats:
            assert all(pin in request.text for pin in self.past.pins)
            assert prompt.split()[0] in request.text
            assert not [mark for mark in gone if mark in request.text]

    def expected(self, event):
        message = event.message
        text = None if message.blob else message.content
        if isinstance(event, events.ToolEnd):
            text = self.outputs.get(event.call.arguments, text)
        return Said(message.role, text, message.id)

    def tool_call(self, kind):
        mark = self.mark("call")
        if lines := {"short": 3, "long": 300, "huge": 5_000}.get(kind):
            arguments = json.dumps({"command": f"seq -f '{mark} line %g of it' {lines}"})
            self.outputs[arguments] = "".join(f"{mark} line {n + 1} of it\n" for n in range(lines))
            return "shell", arguments
        return {
            "todo": ("todo", {"items": [{"text": mark, "status": "pending"}]}),
            "recall": ("recall", {"query": f"river {mark}"}),
            "unknown": ("no such tool", {"a": mark}),
            "broken": ("shell", f'{{"command": "{mark}'),
            "handover": ("new_session", {"summary": f"So far: {mark}"}),
        }[kind]

    @initialize(model=models, api=apis, interactive=st.booleans(), led=st.booleans())
    def start(self, model, api, interactive, led):
        self.interactive = interactive
        window = MODELS[model][0]
        flags = {"name": "first", "model": model, "api": api, "context_window": window}
        self.session, self.commands = self.opened.enter_context(
            self.open(flags, self.events.append)
        )
        self.enter(f"/autocompact {'model' if led else 'auto'}")

    @rule(
        words=st.sampled_from([3, 3, 60, 500, 1_500, 6_000, 60_000]),
        piped=st.booleans(),
        plan=plans,
        answer=st.sampled_from([2, 200, None]),
    )
    def prompt(self, words, piped, plan, answer):
        for step in plan:
            if isinstance(step, str):
                self.provider.replies.append(PASSING_FAULTS[step])
            else:
                calls = [self.tool_call(kind) for kind in step]
                self.provider.replies.append(Reply(calls=calls, reasoning="Let me see."))
        last = Reply(prose(words, answer)) if answer else error(400, "Refused for good.")
        self.provider.replies.append(last)
        mark, body = self.mark("prompt"), prose(self.serial, words)
        text, material = (mark, body) if piped else (f"{mark} {body}", "")
        self.take_turn(text, text, *["Refused for good"] * (not answer), material=material)

    @rule(turns=st.integers(2, 6))
    def chat_for_a_while(self, turns):
        for _ in range(turns):
            self.prompt(250, False, [["long"]], 200)

    @rule(summary=st.sampled_from(list(SUMMARIES)), usage=st.sampled_from(USAGES))
    def change_the_providers_habits(self, summary, usage):
        self.provider.summary, self.provider.usage = summary, usage

    @rule(how=st.sampled_from(["auto", "rules", "resume", "auto the river", "--preview"]))
    def compact(self, how):
        self.enter(f"/compact {how}", *["the summary failed"] * (how == "resume"))

    @rule()
    def undo_a_compaction(self):
        standing = self.session.conversation.state.compactions
        assert self.enter("/compact --undo", "no compaction") == bool(standing)

    @rule(again=st.booleans())
    def take_back_a_turn(self, again):
        at = self.past.last_prompt()
        if at is None:
            assert not self.enter("/retry" if again else "/undo", "no turn")
            return
        prompt = self.past.said[at].text
        self.past.cut(at)
        if again:
            self.take_turn("/retry", prompt)
        else:
            self.enter("/undo")

    @rule(drop=st.booleans())
    def pin(self, drop):
        pins = self.past.pins
        if pins and (drop or len(pins) == 3):
            self.enter(f"/unpin {pins.pop(0)}")
        else:
            pins.append(f"Never forget {self.mark('pin')}.")
            self.enter(f"/pin {pins[-1]}")

    @rule(pick=st.none() | picks)
    def fork(self, pick):
        name, past, where = self.mark("fork"), deepcopy(self.past), ""
        if pick is not None and past.said:
            at = pick % len(past.said)
            where = f" --at {past.said[at].id}"
            while at + 1 < len(past.said) and past.said[at + 1].role == "tool":
                at += 1
            past.cut(at + 1)
        self.pasts[name] = past
        self.enter(f"/fork {name}{where}")

    @rule(pick=picks)
    def resume_another(self, pick):
        self.enter(f"/resume {list(self.pasts)[pick % len(self.pasts)]}")

    @rule(model=models)
    def switch_model(self, model):
        self.enter(f"/model {model} {MODELS[model][0]}")

    @rule(command=st.sampled_from(["/autocompact auto", "/autocompact model", "/status", "/tree"]))
    def steer(self, command):
        self.enter(command)

    @rule(api=st.none() | apis)
    def reopen(self, api):
        flags = {"name": self.session.conversation.name, "api": api}
        self.opened.close()
        self.session, self.commands = self.opened.enter_context(
            self.open(flags, self.events.append)
        )

    @rule()
    def a_reopened_twin_sends_the_same(self):
        conversation, text, seen = self.session.conversation, self.mark("prompt"), []
        twin = self.home.with_name(self.mark("twin"))
        shutil.copytree(conversation.folder.path, twin / "conversations" / conversation.name)
        shutil.copy(self.home / "config.toml", twin)
        self.provider.chats.clear()
        with (
            patch.dict(os.environ, GPTCOMPACT_HOME=str(twin)),
            self.open({"name": conversation.name}, seen.append) as (session, commands),
        ):
            submit(session, commands, UserInput(text))
        (theirs,) = self.provider.chats
        guessed = self.session.learnt_window not in (None, conversation.state.learnt_window)
        self.take_turn(text, text)
        # A guessed window lasts for one run, and the clock decides when a summary is swapped in.
        if not (guessed or any(isinstance(e, events.Compaction) for e in seen + self.events)):
            assert self.provider.chats[0].body == theirs.body

    @invariant()
    def requests_are_well_formed_and_fit(self):
        assert not self.server.violations
        assert not self.provider.too_large
        assert not Path("ran").exists()

    @invariant()
    def history_is_what_was_said_and_not_undone(self):
        folder, state = self.session.conversation.folder, self.session.conversation.state
        stored = [m for m in reader.history(folder, state) if m.kind == "said"]
        assert [m.role for m in stored] == [said.role for said in self.past.said]
        assert [position(m.id) for m in stored] == sorted({position(m.id) for m in stored})
        export = iter(json.loads(exported("", folder, "json")))
        for said, message in zip(self.past.said, stored, strict=True):
            said.id = said.id or message.id
            text = reader.whole(folder, reader.find(folder, state, said.id)).content
            assert said.text in (None, text)
            assert any((m["role"], m["content"] or "") == (said.role, text) for m in export)
        assert not [said for said in self.past.undone if reader.find(folder, state, said.id)]

    @invariant()
    def earlier_files_never_change(self):
        for folder in (self.home / "conversations").iterdir():
            newest = max(folder.glob("*.jsonl"))
            for path in folder.glob("[0-9]*"):
                data = path.read_bytes()
                before, may_grow = self.files.get(path, (b"", True))
                assert data.startswith(before) if may_grow else data == before
                self.files[path] = data, path == newest
        assert all(path.exists() for path in self.files)


def test_undoing_a_compaction_leaves_a_later_large_input_short():
    machine = Conversations()
    try:
        machine.start("medium", "chat", interactive=False, led=False)
        machine.prompt(1_000, False, [], 200)
        machine.compact("rules")
        machine.prompt(20_000, True, [], 2)
        assert machine.enter("/compact --undo")
        assert max(len(m.content) for m in machine.session.conversation.messages) < 10_000
    finally:
        machine.teardown()


TestConversations = Conversations.TestCase
TestConversations.settings = settings(
    max_examples=int(os.environ.get("STATEFUL_RUNS", "20")), stateful_step_count=25
)
