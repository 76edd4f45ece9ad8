"""Choose what to keep of the assistant's words: what it answered and found, not what it planned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from gptcompact.entries import Said
from gptcompact.record import tuning
from gptcompact.record.dialogue import cues
from gptcompact.record.dialogue.sentences import sentences
from gptcompact.record.dialogue.speech import Piece, Speech
from gptcompact.record.dialogue.wording import Wording
from gptcompact.record.focus import Focus
from gptcompact.record.format import CUT

_DEEPEST = 400  # Pieces into one answer.
_FINDING, _FINDING_HALF_LIFE = 0.5, 20  # Against 1 for the last answer; in messages.
_ANSWER_HALF_LIFE = 4  # In answers, and in the pieces of one.
_APPROVAL_CHARS = 80
_LEAST_LINES = 3  # Of a plan or a draft, unless it is long.


def findings(text: str) -> str:
    """What was said on the way to a tool call, without the plans that were carried out since."""
    found = [
        sentence
        for sentence, wording in ((s, Wording(s)) for s in sentences(text[: tuning.PASTE_CHARS]))
        if wording.has(cues.FINDING) and not wording.has(cues.INTENTION)
    ]
    return " ".join(s.strip() for s in found if not s.rstrip().endswith((":", "：")))


def mark_approved(dialogue: Sequence[Said]) -> list[Said]:
    """Mark each plan or draft that a short yes followed."""
    return [
        replace(said, approved=True) if _is_proposal(said) and _is_approval(after) else said
        for said, after in pairwise([*dialogue, Said("system", "")])
    ]


def _is_proposal(said: Said) -> bool:
    is_long = len(said.text) > tuning.SHORT_CHARS or said.text.count("\n") + 1 >= _LEAST_LINES
    return said.role == "assistant" and not said.working and not said.gap_after and is_long


def _is_approval(said: Said) -> bool:
    if said.role != "user" or len(said.text) > _APPROVAL_CHARS:
        return False
    wording = Wording(said.text)
    return wording.has(cues.APPROVAL) and not wording.is_question


def weighed(answers: Sequence[Speech], focus: Focus) -> Iterator[Piece]:
    """The pieces of these messages with their worth. Of repeated ones, only the newest."""
    seen = {CUT}
    finals = 0
    for age, speech in enumerate(reversed(answers)):
        weight = 1 / (1 + finals / _ANSWER_HALF_LIFE)
        if speech.said.working:
            weight = _FINDING / (1 + age / _FINDING_HALF_LIFE)
        finals += not speech.said.working
        for piece in speech.pieces[:_DEEPEST]:
            if piece.text.strip() not in seen:
                piece.worth = weight * focus.boost(piece.text) / (1 + piece.at / _ANSWER_HALF_LIFE)
                yield piece
        seen.update(piece.text.strip() for piece in speech.pieces)
