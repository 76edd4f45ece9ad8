"""Share the room of a record among its parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gptcompact.entries import Excerpt, Record, Said
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.context import SortedContext
from gptcompact.record.dialogue.select import Dialogue
from gptcompact.record.evidence.lines import numbered_runs
from gptcompact.record.evidence.pointers import PointedLines, follow_pointers
from gptcompact.record.evidence.rank import Ranking
from gptcompact.record.evidence.replay import Replay
from gptcompact.record.evidence.select import Selection
from gptcompact.record.focus import Focus
from gptcompact.record.format import render, standing_text
from gptcompact.record.notes.check import beside_rules
from gptcompact.record.notes.fit import fit_chapters, fit_rules
from gptcompact.record.notes.parse import Notes
from gptcompact.record.past import Past, replayable, with_uncovered, with_unread
from gptcompact.record.plan import Plan
from gptcompact.record.task import Task, fit_material, in_place, material_size
from gptcompact.shortening.clip import clip
from gptcompact.tokens import Count
from gptcompact.transcripts.arguments import fields_of, leaves


@dataclass(kw_only=True)
class RecordFitter:
    """Fits the past, the task and the evidence into the room for a record."""

    context: SortedContext
    plan: Plan
    past: Past
    task: Task
    for_task: int
    staying: int  # How many of the newest steps stay in the context,
    tail: list[Message]  # and their messages there, with those that are pending.
    count: Count

    def __post_init__(self) -> None:
        context, plan = self.context, self.plan
        leaving = context.steps[: len(context.steps) - self.staying]
        self._notes, self._focus = plan.notes or Notes(), Focus(plan.focus)
        self._leaving = len(replayable(leaving))
        archived = [message for step in leaving for message in step]
        covered = len(context.messages) - plan.uncovered if self._notes.summary else 0
        self._uncovered = archived[max(covered, 0) :]
        room = int((plan.usual_room or plan.budget) * tuning.UNREAD_SHARE)
        unjudged = self._uncovered if self._notes.judged else archived
        past = with_uncovered(self.past, self._uncovered)
        self.past = with_unread(past, unjudged, room, self.count)
        self._dialogue = Dialogue(list(self._said()), self._focus, self.count)
        self._unfinished = context.unfinished and not any(m.is_prompt for m in self.tail)

    def fill(self, room: int) -> Record:
        """A record of at most `room` tokens, which must be enough for its frame."""
        plan, terse = self.plan, room < tuning.TERSE_TOKENS
        frame = Record(plan.id, tuple(plan.pins), unfinished=self._unfinished, terse=terse)
        free = (
            room - self.count(render(frame, plan.todos)) - (0 if terse else tuning.HEADINGS_TOKENS)
        )
        while free > 0:  # The parts add up their pieces' counts, which is close but not exact.
            record = self._record(frame, free)
            if (excess := self.count(render(record, plan.todos)) - room) <= 0:
                return record
            free -= min(excess, int(free * tuning.LARGEST_CUT)) + 1
        # Nothing more can be shown, but the next record may have room again.
        rules = tuple(replace(rule, shown=0) for rule in self.past.rules)
        chapters = tuple(replace(chapter, shown=0) for chapter in self.past.chapters)
        return Record(plan.id, tuple(plan.pins), rules, chapters, terse=True)

    def _record(self, frame: Record, left: int) -> Record:
        past, dialogue, count = self.past, self._dialogue, self.count
        dialogue.clear()
        rules, spent = fit_rules(
            past.rules, int((left - self.for_task) * tuning.RULES_SHARE), count
        )
        material, left = self._keep_task(left - spent)
        left -= self._keep_vital(left)

        room = int(left * tuning.NARRATIVE_SHARE)
        standing = clip(past.standing, int(room * tuning.MOST_FOR_STANDING), count)
        spent = count(standing_text(standing, past.standing_at))
        chapters, told = fit_chapters(past.chapters, room - spent, count)
        left -= spent + told

        if self.plan.evidence:
            wanted = min(self._ranking.supply + self._room_for_pointed(left), left)
        else:
            wanted = min(self._ranking.supply, int(left * tuning.LISTING_SHARE))
        left -= self._keep_dialogue(left, wanted)
        said = dialogue.chosen()
        texts = [*(each.text for each in said), *(line for e in material for line in e.lines)]
        excerpts, names = self._evidence(left if self.plan.evidence else min(left, wanted), texts)
        return replace(
            frame,
            rules=rules,
            chapters=chapters,
            standing=standing,
            standing_at=past.standing_at,
            dialogue=said,
            excerpts=in_place(material, excerpts),
            names=names,
            unfinished=frame.unfinished and dialogue.shows_last_prompt,
            unread=past.unread,
        )

    def _keep_task(self, room: int) -> tuple[list[Excerpt], int]:
        """Its material, and the room left."""
        ids = {prompt.id for prompt in self.task.prompts if prompt.id}
        guard = min(
            self.for_task * tuning.RULES_BESIDE_TASK,
            max(room - self.for_task, room * tuning.LEAST_FOR_RULES),
        )
        asked = self._dialogue.keep_task(ids, min(self.for_task, room - int(guard)))
        room -= self._dialogue.keep_lasting(int(guard))
        for_task = min(self.for_task, room)
        asked += self._dialogue.keep_task(ids, for_task - asked)
        staying = {message.id for message in self.tail}
        leaving = [excerpt for excerpt in self.task.material if excerpt.id not in staying]
        material = fit_material(leaving, for_task - asked, self.count)
        return material, room - asked - material_size(material, self.count)

    def _keep_vital(self, room: int) -> int:
        """The prompt that is being worked on, and what code takes for rules and facts."""
        dialogue, has_story = self._dialogue, any(c.text for c in self.past.chapters)
        share = tuning.LASTING_NOTED if has_story else tuning.LASTING_SHARE
        if self._notes.judged and not self._uncovered:
            share = tuning.LASTING_JUDGED
        if room < tuning.TERSE_TOKENS and not self._notes.judged:
            share += tuning.LASTING_NOTED  # The smaller the record, the more of it is the user's.
        spent = (
            dialogue.keep_last_prompt(int(room * tuning.PROMPTS_SHARE)) if self._unfinished else 0
        )
        if self.past.rules:
            unjudged = {said.id for said in self.past.unread}
            spent += dialogue.keep_short_statements(unjudged, int(room * tuning.AFTER_RULES_SHARE))
        spent += dialogue.keep_lasting(min(int(room * share), room - spent))
        if self._notes.judged:
            return spent
        return spent + dialogue.keep_approved(int((room - spent) * tuning.APPROVED_SHARE))

    def _keep_dialogue(self, room: int, wanted: int) -> int:
        """The other prompts and the answers, which also get what the evidence does not want."""
        for_prompts = max(
            int(room * tuning.PROMPTS_SHARE), int((room - wanted) * tuning.SPARE_FOR_PROMPTS)
        )
        thrifty = wanted > room // 2 or not self.plan.evidence
        spent = 0
        if self._notes.judged:  # The model may have overlooked a yes.
            spent = self._dialogue.keep_approved(int(room * tuning.APPROVED_JUDGED))
        spent += self._dialogue.keep_prompts(min(for_prompts, room - spent), thrifty=thrifty)
        # A chapter stands for the answers of its stretch.
        among = {message.id for message in self._uncovered} if self._notes.summary else None
        spent += self._dialogue.keep_answers(
            min(int(room * tuning.ANSWERS_SHARE), room - spent), among
        )
        spare = room - spent - wanted if self.plan.evidence else 0
        return spent + self._dialogue.keep_answers(max(spare, 0))

    def _room_for_pointed(self, most: int) -> int:
        """The ranking counts only lines that were seen, and a pointer may reach others."""
        size, quotables = 0, self._ranking.quotables
        for line in (quotables[at].quoted(n) for at, lines in self._pointed for n in lines):
            if (size := size + self.count(line)) > most:
                break
        return int(size / tuning.POINTED_SHARE)

    def _evidence(self, room: int, texts: list[str]) -> tuple[list[Excerpt], tuple[str, ...]]:
        selection = Selection(self._ranking, room, "\n".join([self._tail_text, *texts]), self.count)
        selection.take_pointed(self._pointed if self.plan.evidence else [])
        selection.take_ranked(quoting=self.plan.evidence)
        return selection.chosen()

    def _said(self) -> Iterator[Said]:
        """The dialogue that leaves the context, less what stands as rules."""
        task = {prompt.id: prompt for prompt in self.task.prompts if prompt.id}
        new = (said for step, said in self.past.said if step < self._leaving)
        for said in (*self.past.carried, *new):
            if prompt := task.get(said.id):
                yield replace(said, interrupted=prompt.interrupted, steered=prompt.steered)
            else:
                yield replace(beside_rules(said, self.past.rules), interrupted=False, steered=False)

    @cached_property
    def _replay(self) -> Replay:
        context = self.context
        steps = replayable([*context.steps, *([message] for message in context.pending)])
        replay = Replay(context.earlier, steps, self._leaving, self.plan)
        replay.talk.append((self._notes.standing, tuning.STANDING_ATTENTION))
        return replay

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._replay, self._focus)

    @cached_property
    def _pointed(self) -> list[PointedLines]:
        return follow_pointers(self._notes.pointers, self._ranking.quotables, self._replay.files)

    @cached_property
    def _tail_text(self) -> str:
        texts = []
        for message in self.tail:
            texts.append(message.content)
            texts += (
                line for _, run in numbered_runs(message.content.splitlines()) for line in run
            )
            texts += (text for call in message.calls for text in leaves(fields_of(call)))
        return "\n".join(texts)
