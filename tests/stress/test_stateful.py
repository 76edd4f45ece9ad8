"""Random sequences of all that a user and a provider can do, against a simple model of history.

STATEFUL_RUNS=2000 makes it a long search.
"""

import json
import os
import re
import shutil
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from gptcompact import events
from gptcompact.commands.dispatch import UserInput, submit
from gptcompact.errors import Failure
from gptcompact.events import Refusal
from gptcompact.log import reader
from gptcompact.messages import position
from gptcompact.opening import open_session
from gptcompact.tokens import Tokenizer
from gptcompact.views.export import exported
from tests.support.fickle import (
    MODELS,
    PASSING_FAULTS,
    REVOCATION,
    RULE,
    SUMMARIES,
    USAGES,
    FickleModel,
)
from tests.support.past import Past, Said, past_of_format_1
from tests.support.places import DATA
from tests.support.product import prose
from tests.support.projects import git
from tests.support.server import Reply, Server, error
from tests.support.talk import wait_for_indexing

SKILL_BODY = "Tidy from the top down."
FILES = ("a.txt", "b.txt")
PERMISSIONS = ("edit", "shell:make")

models = st.sampled_from(list(MODELS))
apis = st.sampled_from(["chat", "responses"])
picks = st.integers(0, 50)
tools = st.sampled_from(
    [
        "short",
        "long",
        "huge",
        "todo",
        "recall",
        "unknown",
        "broken",
        "handover",
        "write",
        "redirect",
        "skill",
    ]
)
tool_steps = st.lists(tools, min_size=1, max_size=4)
plans = st.lists(tool_steps | st.sampled_from([*PASSING_FAULTS]), max_size=4)


class Conversations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.opened = ExitStack(), ExitStack()
        self.home = Path(self.stack.enter_context(TemporaryDirectory())) / "home"
        self.stack.enter_context(patch.dict(os.environ, GPTCOMPACT_HOME=str(self.home)))
        self.project = self.home.resolve().with_name("project")
        skill = self.project / ".agents/skills/tidy/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\ndescription: Tidy up.\n---\n{SKILL_BODY}\n")
        git("init", "-q", cwd=self.project)
        self.provider = FickleModel(Tokenizer(self.home, may_fetch=False).counter())
        self.server = self.stack.enter_context(Server(None, respond=self.provider, record=False))
        self.pasts = {"first": Past()}
        self.events, self.files, self.outputs = [], {}, {}
        self.serial, self.pinned = 0, set()
        self.disk = dict.fromkeys(FILES)  # The text of each file, or None while there is none.
        self.granted, self.kept = set(), set()  # For this conversation, and for the project.
        self.asked, self.wants_files_back = [], False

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
        flags = flags | {"base_url": self.server.url, "interactive": self.interactive}
        return open_session(emit, self.answer, cwd=self.project, **flags)

    def answer(self, question):
        self.asked.append(question)
        if "put back" in question.title:
            return "yes" if self.wants_files_back else Refusal()
        return "yes"

    def on_disk(self):
        paths = (self.project / name for name in FILES)
        return {path.name: path.read_text() if path.exists() else None for path in paths}

    def output(self, command):
        self.enter(command)
        return next(event for event in self.events if isinstance(event, events.Output))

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
        self.asked.clear()
        used_skill = self.past.uses_skill
        self.enter(text, "--max-parts", *allowed, material=material)
        self.provider.replies.clear()
        before, self.disk = self.disk, self.on_disk()
        changes = {n: (before[n], self.disk[n]) for n in FILES if before[n] != self.disk[n]}
        if any(isinstance(event, events.TurnEnd) for event in self.events):
            self.past.said.append(Said("user", prompt, "", prompt.startswith("/tidy"), changes))
        ended = [e for e in self.events if isinstance(e, events.Reply | events.ToolEnd)]
        self.past.said += map(self.expected, ended)
        self.note_ids()
        self.check_requests(prompt, used_skill)
        writes = [e for e in ended if e.message.facts and e.message.facts.action == "change"]
        is_allowed = "edit" in self.granted | self.kept
        if any(isinstance(e, events.Compaction) and e.reason == "model" for e in self.events):
            self.granted.clear()  # A handover ends them.
        else:
            assert sum(q.scope == "edit" for q in self.asked) == (0 if is_allowed else len(writes))

    def note_ids(self):
        """No event tells the id of a prompt."""
        conversation = self.session.conversation
        stored = reader.history(conversation.folder, conversation.state)
        for said, message in zip(
            self.past.prompts, filter(lambda m: m.is_prompt, stored), strict=True
        ):
            said.id = said.id or message.id

    def check_requests(self, prompt, used_skill):
        def marks(texts):
            return {mark for text in texts for mark in re.findall(r"prompt\d+x", text)}

        gone = marks(said.text for said in self.past.undone if said.role == "user")
        gone -= marks(said.text for said in self.past.prompts) | marks(self.pinned)
        for request in self.provider.chats:
            assert all(pin.splitlines()[0] in request.text for pin in self.past.pins)
            assert prompt.split()[0] in request.text
            assert not [mark for mark in gone if mark in request.text]
            assert SKILL_BODY in request.text or not used_skill

    def expected(self, event):
        message = event.message
        text = None if message.blob else message.content
        if isinstance(event, events.Reply):
            return Said(message.role, text, message.id)
        text = self.outputs.get(event.call.arguments, text)
        return Said(message.role, text, message.id, event.call.name == "skill")

    def tool_call(self, kind):
        mark = self.mark("call")
        if lines := {"short": 3, "long": 300, "huge": 5_000}.get(kind):
            arguments = json.dumps({"command": f"seq -f '{mark} line %g of it' {lines}"})
            self.outputs[arguments] = "".join(f"{mark} line {n + 1} of it\n" for n in range(lines))
            return "shell", arguments
        file = FILES[self.serial % len(FILES)]
        return {
            "write": ("write", {"path": file, "content": f"{mark}\n"}),
            "redirect": ("shell", {"command": f"echo {mark} >> {file}"}),
            "skill": ("skill", {"name": "tidy"}),
            "todo": ("todo", {"items": [{"text": mark, "status": "pending"}]}),
            "recall": ("recall", {"query": f"river {mark}"}),
            "unknown": ("no such tool", {"a": mark}),
            "broken": ("shell", f'{{"command": "{mark}'),
            "handover": ("new_session", {"summary": f"So far: {mark}"}),
        }[kind]

    @initialize(
        model=models, api=apis, interactive=st.booleans(), led=st.booleans(), old=st.booleans()
    )
    def start(self, model, api, interactive, led, old):
        self.interactive = interactive
        if old:
            shutil.copytree(DATA / "format-1", self.home / "conversations" / "first")
            self.pasts["first"] = past_of_format_1()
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

    @rule(kinds=st.lists(st.sampled_from(["write", "redirect"]), min_size=1, max_size=3))
    def change_files(self, kinds):
        self.prompt(3, False, [[kind] for kind in kinds], 2)

    @rule(name=st.sampled_from(FILES))
    def edit_a_file_by_hand(self, name):
        self.disk[name] = f"{self.mark('mine')}\n"
        (self.project / name).write_text(self.disk[name])

    @rule(pick=st.none() | picks, then_compact=st.booleans())
    def give_or_revoke_a_rule(self, pick, then_compact):
        given = re.findall(r"rule\d+x", " ".join(said.text for said in self.past.prompts))
        if pick is None or not given:
            words = RULE.format(self.mark("rule"))
        else:
            words = REVOCATION.format(given[pick % len(given)])
        text = f"{self.mark('prompt')} is next. {words}"
        self.take_turn(text, text)
        if then_compact:
            self.chat_for_a_while(2)
            self.compact("auto")

    def listed_rules(self):
        return [(held["id"], held["text"]) for held in self.output("/rules").data["rules"]]

    @rule(pick=picks)
    def drop_a_rule(self, pick):
        if not (held := self.listed_rules()):
            assert not self.enter("/rules drop 1", "no rule 1")
            return
        self.enter(f"/rules drop {pick % len(held) + 1}")
        self.past.dropped.append(held.pop(pick % len(held)))
        assert self.listed_rules() == held

    @rule(drop=st.booleans())
    def use_or_drop_the_skill(self, drop):
        if drop:
            assert self.enter("/skills drop tidy", "is in use") == self.past.uses_skill
            for said in self.past.said:
                said.loads_skill = False
        else:
            text = f"/tidy {self.mark('prompt')}"
            self.take_turn(text, text)

    @rule(level=st.sampled_from([None, "low", "high", "default"]))
    def set_the_effort(self, level):
        if level:
            self.enter(f"/effort {level}")
            self.reopen(None)
        shown = self.output("/effort").data["effort"]
        assert level in (None, shown)
        self.prompt(3, False, [], 2)
        body = self.provider.chats[-1].body
        assert (
            body.get("reasoning_effort") or body.get("reasoning", {}).get("effort", "default")
        ) == shown

    @rule(action=st.sampled_from(["allow", "keep", "revoke"]), what=st.sampled_from(PERMISSIONS))
    def change_a_permission(self, action, what):
        worked = self.enter(f"/permissions {action} {what}", "No rule matches")
        assert worked == (action != "revoke" or what in self.granted | self.kept)
        if action == "revoke":
            self.granted.discard(what)
            self.kept.discard(what)
        else:
            (self.granted if action == "allow" else self.kept).add(what)

    @rule(summary=st.sampled_from(list(SUMMARIES)), usage=st.sampled_from(USAGES))
    def change_the_providers_habits(self, summary, usage):
        self.provider.summary, self.provider.usage = summary, usage

    @rule(how=st.sampled_from(["auto", "rules", "resume", "auto the river", "--preview"]))
    def compact(self, how):
        self.session.settle()  # Notes that are on their way were written under other habits.
        held, before = self.listed_rules(), self.prompts_in_context()
        self.enter(f"/compact {how}", *["the summary failed"] * (how == "resume"))
        compactions = [event for event in self.events if isinstance(event, events.Compaction)]
        was_judged = self.provider.summary == "notes" and any(
            compaction.strategy != "rules" for compaction in compactions
        )
        now, after = self.listed_rules(), self.prompts_in_context()
        everything = "\n".join(said.text for said in self.past.prompts)
        for said in self.past.prompts:
            if found := re.search(RULE.format(r"(rule\d+x)"), said.text):
                given, revocation = (said.id, found[0]), REVOCATION.format(found[1])
                is_new = was_judged and said.text in before and said.text not in after
                if revocation not in everything and given not in self.past.dropped:
                    assert given in now or not (is_new or given in held)
                if was_judged and revocation in before and revocation not in after:
                    assert given not in now

    def prompts_in_context(self):
        return "\n".join(m.content for m in self.session.conversation.messages if m.is_prompt)

    @rule()
    def undo_a_compaction(self):
        standing = self.session.conversation.state.compactions
        assert self.enter("/compact --undo", "no compaction") == bool(standing)

    @rule(how=st.sampled_from(["/retry", "/undo", "/undo --files"]), agrees=st.booleans())
    def take_back_a_turn(self, how, agrees):
        at = self.past.last_prompt()
        if at is None:
            assert not self.enter(how, "no turn")
            return
        prompt, self.wants_files_back = self.past.said[at], agrees
        named = self.output("/diff").data["files"]
        assert named == [str(self.project / name) for name in prompt.changes]
        self.past.cut(at)
        if how == "/retry":
            self.take_turn(how, prompt.text)
            return
        self.enter(how)
        if "--files" in how or (agrees and self.interactive):
            changes = prompt.changes.items()
            self.disk |= {name: old for name, (old, new) in changes if self.disk[name] == new}

    @rule(drop=st.booleans(), pick=st.none() | picks)
    def pin(self, drop, pick):
        pins = self.past.pins
        short = [s for s in self.past.said if s.role != "tool" and 0 < len(s.text or "") < 200]
        if pins and (drop or len(pins) == 3):
            self.enter(f"/unpin {pins.pop(0)}")
        elif pick is not None and short:
            said = short[pick % len(short)]
            self.enter(f"/pin {said.id}")
            pins += [said.text] * (said.text not in pins)
            self.pinned.add(said.text)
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
        for said in past.said:
            said.changes = {}  # A fork does not take the copies of files along.
        self.pasts[name] = past
        self.enter(f"/fork {name}{where}")
        self.granted.clear()

    @rule(pick=picks)
    def resume_another(self, pick):
        name = list(self.pasts)[pick % len(self.pasts)]
        if name != self.session.conversation.name:
            self.granted.clear()
        self.enter(f"/resume {name}")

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
        self.granted.clear()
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
        assert not (self.project / "ran").exists()

    @invariant()
    def history_is_what_was_said_and_not_undone(self):
        folder, state = self.session.conversation.folder, self.session.conversation.state
        stored = [m for m in reader.history(folder, state) if m.kind == "said"]
        assert [(m.role, m.id) for m in stored] == [(s.role, s.id) for s in self.past.said]
        assert [position(m.id) for m in stored] == sorted({position(m.id) for m in stored})
        export = iter(json.loads(exported("", folder, "json")))
        for said in self.past.said:
            text = reader.whole(folder, reader.find(folder, state, said.id)).content
            assert said.text in (None, text)
            assert any((m["role"], m["content"] or "") == (said.role, text) for m in export)
        assert not [said for said in self.past.undone if reader.find(folder, state, said.id)]

    @invariant()
    def commands_list_what_stands(self):
        assert list(self.output("/pin").data["pins"]) == self.past.pins
        assert self.output("/permissions").data["rules"].keys() == self.granted | self.kept
        assert ("in use" in self.output("/skills").text) == self.past.uses_skill
        prompts = {said.id: said.text for said in self.past.prompts}
        for message_id, text in self.listed_rules():
            assert text in prompts[message_id] and (message_id, text) not in self.past.dropped

    @invariant()
    def the_users_files_change_only_as_asked(self):
        assert self.on_disk() == self.disk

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
        machine.start("medium", "chat", interactive=False, led=False, old=False)
        machine.prompt(1_000, False, [], 200)
        machine.compact("rules")
        machine.prompt(20_000, True, [], 2)
        assert machine.enter("/compact --undo")
        assert max(len(m.content) for m in machine.session.conversation.messages) < 10_000
    finally:
        machine.teardown()


@pytest.mark.usefixtures("both_counts")
def test_random_sequences():
    runs = int(os.environ.get("STATEFUL_RUNS", "15"))
    run_state_machine_as_test(
        Conversations, settings=settings(max_examples=runs, stateful_step_count=30)
    )
