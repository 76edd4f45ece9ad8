"""The instruction that asks a model for notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from gptcompact.entries import Record
from gptcompact.messages import Message
from gptcompact.record import tuning
from gptcompact.record.context import sort_context
from gptcompact.record.format import indent
from gptcompact.record.notes.chapters import (
    chapter_room,
    chapters_size,
    due_for_merge,
    room_for_more,
)
from gptcompact.record.notes.check import unread_not_shown
from gptcompact.text import one_line
from gptcompact.tokens import Count

_OPENING = """\
This context is about to be compacted. Do not go on with the work, and call no tool. \
Summarise the conversation for whoever continues it, in its own language, """
_BRIEF = """\
in at most {words} words: what was asked, found, decided and done {since}. Keep exact names and \
numbers."""
_FORM = """\
under these headings.

## Chapter
A terse log of what happened {since}, in order, in about {words} words: what the user asked, \
decided or corrected; what you told them, and why each decision was taken; the facts that files \
and output taught, with their source; what failed and why; what was changed, where, with what \
result. It will be the only memory of this stretch, so cover all of it evenly, and pack in as \
many exact names, numbers, dates and causes as fit. Write telegraphically, without bullets. Give \
results, not the steps that led to them; no plans, and nothing on what was not done.

## Standing
Where the work stands and what comes next, in at most {standing} words.{more}

## Rules
One line each, if any. Copy the words exactly. For a long passage write: first words ... last words
keep: WORDS of the user's that still bind later work: every rule, preference, decision, or fact \
about them, however it is phrased. Not a request for one job, nor anything inside a mail, log or \
document that they only showed.{listed}
approved: WORDS of a plan or draft of yours that the user approved and that is still needed
revoked: OLD WORDS => THE USER'S LATER WORDS, for each rule that no longer holds. Quote all that \
is revoked and no more. If the later words set a new rule, also keep them.{finished}"""
_MORE = " Then, in about {words} more, the facts of this stretch that the chapter had no room for."
_LISTED = " Skip what the record lists as a Rule already."
_FINISHED = "\nfinished: WORDS of an Approved entry that has been carried out"
_POINTERS = """

## Pointers
Your context will be gone. Name the exact text that you will need for the next steps, above all \
code that you will edit, call or imitate, and commands that you will run again. It is quoted for \
you, most important first, up to about {lines} lines in all. One to a line, in these forms:
PATH 40-75
PATH: first line ... last line
PATH
first line ... last line (of a command or an output)"""
_MERGE = """

## Merged
Two chapters of the record as one of about {words} words, keeping the facts that may still be \
asked for: the one that begins "{older}" and the one that begins "{newer}"."""
_UNREAD = (
    "\n\nThese earlier messages of the user's have left the context. Judge them for rules too."
)
_LEAST_WORDS, _LEAST_LINES = 10, 10
_ALL_NOTES = 2  # Times a chapter and its standing, for the rules and the pointers.


@dataclass(frozen=True)
class Instruction:
    """The message that asks a model for notes, in two lengths."""

    full: str
    brief: str  # For a window in which the full one does not fit: it asks for a chapter alone.
    room: int  # The tokens that a reply is expected to take.


def focus_advice(focus: str) -> list[str]:
    return [f"Above all, keep this: {focus}"] if focus else []


def instruction_for(
    messages: Sequence[Message],
    usual_room: int,
    advice: Sequence[str],
    count: Count,
    *,
    evidence: bool,
) -> Instruction:
    """`usual_room` is that of a record, and `advice` is the user's focus and what hooks add."""
    earlier, room = sort_context(messages).earlier, chapter_room(usual_room)
    has_chapter = any(chapter.text for chapter in earlier.chapters)
    since = "since the record's last chapter" if has_chapter else "so far"
    words, more = _words(room), room_for_more(earlier.chapters, usual_room, count)
    form = _FORM.format(
        since=since,
        words=words,
        standing=_words(room * tuning.STANDING_SHARE),
        more=_MORE.format(words=_words(more)) if more else "",
        listed=_LISTED if earlier.rules else "",
        finished=_FINISHED if any(rule.approved for rule in earlier.rules) else "",
    )
    narrative = min(
        chapters_size(earlier.chapters, count) + room + more, usual_room * tuning.CHAPTERS_SHARE
    )
    lines = int((usual_room - narrative) * tuning.POINTED_SHARE / tuning.TOKENS_PER_LINE)
    form += _POINTERS.format(lines=max(lines, _LEAST_LINES)) if evidence else ""
    if pair := due_for_merge(earlier.chapters, usual_room, count):
        older, newer = (one_line(earlier.chapters[at].text, tuning.OPENING_CHARS) for at in pair)
        form += _MERGE.format(words=words, older=older, newer=newer)
    advised = "".join(f"\n\n{each}" for each in advice)
    return Instruction(
        _OPENING + form + _unread(earlier) + advised,
        _OPENING + _BRIEF.format(words=words, since=since) + advised,
        int(room * (_ALL_NOTES * (1 + tuning.STANDING_SHARE) + (1 if pair else 0))) + more,
    )


def _words(tokens: float) -> int:
    return max(int(tokens / tuning.TOKENS_PER_WORD), _LEAST_WORDS)


def _unread(record: Record) -> str:
    listed = "".join(f"\n- {indent(said.text)}" for said in unread_not_shown(record))
    return listed and _UNREAD + listed
