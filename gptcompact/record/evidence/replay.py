"""Replay a history to learn what was done, what the files hold, and what drew attention."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gptcompact.entries import Excerpt, Record
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.evidence.files import Files
from gptcompact.record.evidence.hits import drop_stale_hits
from gptcompact.record.evidence.lines import by_file, numbered_runs, plain_lines, thinned, wrapped
from gptcompact.record.evidence.sources import File, Source
from gptcompact.record.evidence.verdict import verdict
from gptcompact.record.format import GAP
from gptcompact.record.plan import Plan
from gptcompact.text import one_line, plural
from gptcompact.transcripts import shell
from gptcompact.transcripts.arguments import leaves
from gptcompact.transcripts.edits import Edit
from gptcompact.transcripts.infer import Action, action_of

# Text that another program put in the user's role, such as the working directory, has tags
# around it that mark it off already. While it is brief, it is kept whole.
_TAGGED = re.compile(r"(?:#[^\n]*\s+)?<[\w-]+>.*</[\w-]+>", re.DOTALL)
_BRIEF_CHARS = 1_500
_STATUS = re.compile(r"\[[A-Za-z]+ .*\]")  # What a shell tool adds, such as "[exit 0]".
_FILE_NAME = re.compile(r"\w\.\w{1,8}$")
_KEPT_ELSEWHERE = ("todo", "recall")  # Tools whose results only repeat the state or the history.
_NUDGE_CHARS = 400  # A longer note holds findings, such as those on a large input.
_TOOL_CHARS = 60
_LEAST_LINES = 3  # Fewer are more likely a tool's remark than a file.


class Replay:
    """The calls and files of a history, with the heat of their lines."""

    def __init__(
        self, earlier: Record, steps: Sequence[list[Message]], leaving: int, plan: Plan
    ) -> None:
        """The first `leaving` steps leave the context. The others only update the files."""
        self.talk: list[tuple[str, float]] = []  # What the user and the assistant said,
        self.typed: list[tuple[str, float]] = []  # and what the assistant wrote into calls.
        self.names: dict[str, float] = {}  # Those that an earlier record listed without a source.
        self.removed: dict[str, int] = {}  # Lines that are in their file no more, and since when.
        self.files = Files(plan.cwd)
        self._disk = plan.disk
        self._calls: dict[tuple[str, ...], Source] = {}
        self._carried: dict[str, tuple[str, ...]] = {}  # The earlier record's calls, by id.
        self._nudges: list[tuple[str, ...]] = []
        self._prompts = sum(step[0].is_prompt for step in steps)  # Those still to come.
        self._now, self._weight, self._leaves = 0, 1.0, True
        self._carry(earlier, len(steps))
        for now, step in enumerate(steps, 1):
            self._now, self._weight, self._leaves = now, _recency(len(steps) - now), now <= leaving
            self._take(*step)
        if plan.disk:
            self.removed.update(dict.fromkeys(self.files.refresh(plan.disk), len(steps) + 1))
            drop_stale_hits(reversed(self._calls.values()), plan.cwd, plan.disk)

    def sources(self) -> list[Source]:
        return sorted([*self._calls.values(), *self.files], key=lambda source: source.seen)

    def _carry(self, record: Record, since: int) -> None:
        """Its calls stand oldest first, which is all that is known of their age."""
        weight = _recency(since)
        self.names = dict.fromkeys(record.names, weight)
        self.talk += [(text, weight) for text in (record.standing, *(r.text for r in record.rules))]
        for said in record.dialogue:
            self.talk.append(
                (said.text, 1 / (1 + self._prompts) if said.role == "user" else weight)
            )
        later_calls = sum(excerpt.kind == "called" for excerpt in record.excerpts)
        for excerpt in record.excerpts:
            is_call = excerpt.kind == "called"
            self._weight = _recency(since + tuning.STRIDE * later_calls if is_call else since)
            later_calls -= is_call
            source = self._restore(excerpt)
            source.warm([*excerpt.arguments, *excerpt.lines], self._weight * tuning.CARRIED)
            source.names = dict.fromkeys(excerpt.names, self._weight * tuning.LISTED)

    def _restore(self, excerpt: Excerpt) -> Source:
        head = replace(excerpt, for_task=False, arguments=(), lines=(), numbers=(), names=())
        if excerpt.is_file:
            file = self._file(head)
            file.add_loose(excerpt.lines)
            file.as_numbered.update(zip(excerpt.numbers, excerpt.lines, strict=False))
            file.handled = bool(excerpt.path)
            return file
        source = self._add(head, list(excerpt.arguments), list(excerpt.lines))
        source.worth *= tuning.CARRIED_CALL
        self._mark_verdict(source, alarming=excerpt.failed)
        return source

    def _take(self, message: Message, *results: Message) -> None:
        if _is_skill(message):
            return
        if message.role == "tool" or message.kind in ("material", "note"):
            self._attach(message)
        elif message.is_prompt:  # A request holds until the next, however many steps it takes.
            self.talk.append((message.content, 1 / self._prompts))
            self._prompts -= 1
        else:
            self.talk.append((message.content, self._weight))
            if not message.calls:  # The turn is over, and with it the program's nudges.
                self._forget_nudges()
        answers = {result.call_id: result for result in results}
        for call in message.calls:
            result = answers.pop(call.id, None)
            if not _is_skill(result):
                self._act(action_of(call, result), message.id, (result and result.id) or message.id)
        for stray in answers.values():
            self._attach(stray)

    def _forget_nudges(self) -> None:
        for key in self._nudges:
            self._calls.pop(key, None)
        self._nudges.clear()

    def _attach(self, message: Message) -> None:
        lines, text, facts = plain_lines(message.content), message.content.strip(), message.facts
        if facts and facts.action == "read" and self._is_on_disk(facts.path, lines):
            file = self._file(Excerpt("read", facts.path, message.id))
            file.handled = True
            file.worth += self._if_leaving(tuning.MATERIAL_WORTH)
            file.show(0, lines)
            self._warm(file, lines, tuning.READ)
            return
        if message.kind == "note":
            head = Excerpt("note", "from the program", message.id)
        elif len(text) < _BRIEF_CHARS and _TAGGED.fullmatch(text):
            head, lines = Excerpt("attached", text, message.id), []
        else:
            sizes = [plural(len(lines), "line"), *["an image"] * len(message.images)]
            head = Excerpt("attached", ", ".join(sizes), message.id)
        source = self._add(head, [], wrapped(thinned(lines)))
        self._warm(source, source.lines, tuning.WRITTEN if message.kind == "note" else tuning.READ)
        self._mark_verdict(source, alarming=True)
        source.verdict.update(dict.fromkeys(source.lines[:1], self._weight))  # Often its name.

    def _is_on_disk(self, path: str, lines: list[str]) -> bool:
        """Whether an attachment is the text of its file, and not a document's or a page's."""
        with suppress(FileNotFoundError):
            present = self._disk.lines(path, anywhere=True) if self._disk else None
            return 2 * len(set(lines).intersection(present or ())) >= len(set(lines))
        return False

    def _act(self, action: Action, call_id: str, result_id: str) -> None:
        self.typed.append(("\n".join(leaves(action.arguments)), self._weight))
        if action.facts and action.tool in _KEPT_ELSEWHERE:
            return
        if action.facts and action.failed and not action.command:  # Only the cause matters.
            self._call(action, [one_line(action.wording()[0], _TOOL_CHARS)], result_id)
        elif action.edits and action.failed:
            edit = action.edits[0]
            self._call(
                action, [" ".join(plain_lines(edit.path)), *plain_lines(edit.new or "")], result_id
            )
        elif action.edits:
            for edit in action.edits:
                self._edit(action, edit, call_id)
        elif not (action.found_nothing or self._read(action, result_id)):
            self._call(action, action.wording(), result_id)

    def _edit(self, action: Action, edit: Edit, call_id: str) -> None:
        event = Excerpt("deleted" if edit.new is None else "changed", edit.path, call_id)
        file = self._file(event, action)
        removed, written = file.apply(edit)
        self.removed.update(dict.fromkeys(removed, self._now))
        self._warm(file, written, tuning.WRITTEN)
        self.files.doubt_aliases(file)
        if action.facts and action.facts.lines:  # The result has told the model these numbers.
            file.as_numbered.update(enumerate(written, action.facts.lines[0]))
        if len(action.edits) == 1:  # Some tools show the lines around the edit.
            for first, lines in numbered_runs(plain_lines(action.output)):
                file.show(first, lines)
                self._warm(file, lines, tuning.PRINTED)

    def _read(self, action: Action, result_id: str) -> bool:
        if action.failed or not (view := action.view):
            return False
        lines = plain_lines(action.output)
        while action.exit_code is not None and lines and _STATUS.fullmatch(lines[-1]):
            lines.pop()
        runs = numbered_runs(lines)
        if not runs and not (len(lines) >= _LEAST_LINES and _FILE_NAME.search(view.path)):
            return False
        file = self._file(Excerpt("read", view.path, result_id), action)
        for first, run in runs or [(view.first, lines)]:
            file.show(first, run, whole=view.whole and len(runs) <= 1 and first == 1)
            self._warm(file, run, tuning.READ)
        return True

    def _call(self, action: Action, wording: list[str], result_id: str) -> None:
        title, *arguments = wrapped(wording)
        head = Excerpt("called", title, result_id, tool=one_line(action.tool, _TOOL_CHARS))
        head = replace(head, exit_code=action.exit_code, failed=action.failed)
        source = self._add(head, arguments, wrapped(by_file(thinned(plain_lines(action.output)))))
        self._warm(source, arguments, tuning.WRITTEN)
        looked_up = action.is_data or shell.prints_files(title)
        self._warm(source, source.lines, tuning.READ if looked_up else tuning.PRINTED)
        self._mark_verdict(source, alarming=action.failed)
        if action.facts and action.command and action.exit_code is None and not action.failed:
            source.verdict = dict.fromkeys(source.lines[:1], tuning.RUNNING_JOB)  # Its number.
        for path in shell.viewed_in_passing(action.command) if action.facts else ():
            if not self.files.at_path(path):  # It is worth nothing unless the model points at it.
                self.files.open(Excerpt("read", path, result_id)).printed = True
        for name in shell.altered(title):
            for file in self.files.named(name):
                file.head = replace(file.head, doubtful=True)

    def _add(self, head: Excerpt, arguments: list[str], lines: list[str]) -> Source:
        """What comes again stands only once, in its newest form."""
        key = _identity(head, arguments, lines)
        if self._now:  # An earlier record may have quoted from a step that stayed beside it.
            self._calls.pop(self._carried.pop(head.id, ()), None)
        elif head.id:
            self._carried[head.id] = key
        if head.kind == "note" and sum(map(len, lines)) < _NUDGE_CHARS:
            self._nudges.append(key)
        before = self._calls.pop(key, None)
        is_material = head.kind == "attached"
        worth = tuning.MATERIAL_WORTH if is_material else tuning.CALL_WORTH * self._weight
        worth += before.worth if before else 0
        self._calls[key] = Source(head, self._if_leaving(worth), arguments, lines, seen=self._now)
        return self._calls[key]

    def _file(self, event: Excerpt, action: Action | None = None) -> File:
        file = self.files.open(event)
        weight = self._weight**0.5 * (1 if event.kind == "read" else tuning.CHANGED_FILE)
        file.worth += self._if_leaving(tuning.FILE_WORTH * weight)
        file.seen = self._now
        if action and action.facts:
            file.handled |= bool(action.facts.path)
            file.printed = True
        return file

    def _if_leaving(self, worth: float) -> float:
        """A step that stays in the context needs no naming in the record."""
        return worth if self._leaves else 0

    def _warm(self, source: Source, lines: list[str], heat: float) -> None:
        crowding = (1 + len(lines) / tuning.CROWD) ** tuning.CROWD_POWER
        source.warm(wrapped(lines), self._weight * heat / crowding)

    def _mark_verdict(self, source: Source, *, alarming: bool) -> None:
        weight = self._weight**tuning.VERDICT_FADING
        source.verdict = dict.fromkeys(verdict(source.lines, alarming=alarming), weight)


def _is_skill(message: Message | None) -> bool:
    """The system message holds a skill's text after a compaction."""
    return bool(message and message.facts and message.facts.action == "skill")


def _recency(age: int) -> float:
    return 1 / (1 + age / tuning.HALF_LIFE)


def _identity(head: Excerpt, arguments: list[str], lines: list[str]) -> tuple[str, ...]:
    if head.kind != "called":
        return (head.kind, head.title, *lines)
    if arguments and " status=" in head.title:  # A list of todos, which is sent whole each time.
        return (head.tool, head.title.partition(" status=")[0])
    return (head.tool, head.title, *(line for line in arguments if line != GAP))
