"""Guess which of the user's words are standing rules or stated facts, where no model has said.

Cue words cannot tell what was revoked. So a likely rule is tied to the later messages that may
have changed it, and stays only as long as they do.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from math import sqrt

from gptcompact.record import tuning
from gptcompact.record.dialogue import cues
from gptcompact.record.dialogue.sentences import sentences
from gptcompact.record.dialogue.speech import Piece, Speech, ranked
from gptcompact.record.dialogue.wording import Wording
from gptcompact.record.focus import Focus
from gptcompact.record.format import CUT

_ENDS = 200  # Pieces. Deeper inside a paste, only one with a cue has a chance.
_RARE, _RARE_SHARE = 8, 0.04  # A word in more statements than this tells no subject.
_SAME_SUBJECT, _SAME_SUBJECT_IF_CORRECTING = 0.5, 0.2  # Of the earlier statement's rare words.
_REPEATS = 3  # Wording that comes again this often has lost about a third of its novelty.
_JUST_ABOVE = 1.001


@dataclass(frozen=True, slots=True, eq=False)
class _Statement:
    """A sentence of the user's that is no question."""

    piece: Piece
    text: str
    topic: set[str]
    commands: bool  # It has a word such as "never" or "use".
    corrects: bool  # It has one such as "actually".
    sequels: set[Piece] = field(default_factory=set)


def weigh(prompts: Sequence[Speech], focus: Focus) -> None:
    """Set the worth and the sequels of each piece."""
    later: Counter[str] = Counter()  # Newest first, so the last of like sentences is the novel one.
    heard: dict[str, Piece] = {}
    statements: list[_Statement] = []
    for age, speech in enumerate(reversed(prompts)):
        seniority = 1 + tuning.SENIORITY * age / len(prompts)
        for piece in reversed(_shortlist(speech.pieces)):
            if again := heard.get(piece.text.strip()):
                piece.sequels = again.sequels  # What changes the later copy changes this one.
            else:
                statements += _weigh(piece, later)
                piece.worth *= seniority * focus.boost(piece.text)
        for piece in speech.pieces:
            heard.setdefault(piece.text.strip(), piece)
        for rank, piece in enumerate(ranked(speech.pieces)):
            piece.worth /= 1 + (rank / tuning.BEST_OF_PASTE) ** 2
    statements.reverse()
    _tie_by_subject(statements)
    _tie_by_place(statements, prompts)
    _rank_sequels_first(statements)


def _shortlist(pieces: list[Piece]) -> list[Piece]:
    inside = range(_ENDS, len(pieces) - _ENDS)
    return [piece for piece in pieces if piece.at not in inside or cues.may_last(piece.text)]


def _weigh(piece: Piece, later: Counter[str]) -> list[_Statement]:
    """A piece is worth what its best sentence is."""
    statements = []
    texts = [text for part in piece.text.split(CUT) for text in sentences(part.strip())]
    for wording in map(Wording, reversed(texts)):
        worth = _worth(wording) * _novelty(wording, later)
        piece.worth = max(piece.worth, worth * (tuning.AS_QUESTION if wording.is_question else 1))
        if not wording.is_question:
            later.update(wording.phrases)
            commands, corrects = _as_rule(wording) > tuning.AS_NORM, wording.has(cues.CORRECTION)
            text = wording.text.strip()
            statements.append(_Statement(piece, text, wording.topic(), commands, corrects))
    return statements


def _worth(wording: Wording) -> float:
    own = wording.has(cues.FACT) + wording.opens_with(cues.FACT)
    equates = wording.has(cues.COPULA) and wording.specifics > 0
    fact = tuning.AS_OWN * own + tuning.AS_MATTER * wording.has(cues.MATTER) + equates
    worth = (1 + wording.specifics + fact) * (tuning.IN_PASSING if wording.has(cues.PASSING) else 1)
    worth += max(_as_rule(wording), tuning.AS_CORRECTION * wording.has(cues.CORRECTION))
    substance = min(1, len(wording.words) / 2 + wording.specifics)
    return worth * substance * sqrt(min(1, tuning.TERSE_CHARS / len(wording.text)))


def _as_rule(wording: Wording) -> float:
    if wording.has(cues.RULE) and not wording.has(cues.STORY):
        return tuning.AS_RULE
    opens = wording.opens_with(cues.ORDER)
    return tuning.AS_ORDER * opens + tuning.AS_NORM * wording.has(cues.NORM)


def _novelty(wording: Wording, later: Counter[str]) -> float:
    """1 for wording that does not come again; small talk repeats itself."""
    repeats = [later.get(phrase, 0) for phrase in wording.phrases] or [_REPEATS]
    return sum(1 / sqrt(1 + n / _REPEATS) for n in repeats) / len(repeats)


def _tie_by_subject(statements: list[_Statement]) -> None:
    spread = Counter(term for statement in statements for term in statement.topic)
    rare = max(_RARE, len(statements) * _RARE_SHARE)
    last_said: dict[str, _Statement] = {}
    sizes: dict[_Statement, int] = {}
    repeats: list[tuple[_Statement, _Statement]] = []
    for new in statements:
        subject = [term for term in new.topic if spread[term] <= rare]
        least = _SAME_SUBJECT_IF_CORRECTING if new.corrects else _SAME_SUBJECT
        shared = Counter(last_said[term] for term in subject if term in last_said)
        olds = [old for old, n in shared.items() if n >= least * sizes[old]]
        for old in olds:
            # A sentence that only comes again changes nothing, nor does one that is kept with it.
            if old.text == new.text or old.piece is new.piece:
                repeats.append((old, new))
            elif old.piece.speech is not new.piece.speech or new.corrects:
                old.sequels.add(new.piece)
        if olds or new.piece.worth >= tuning.LASTS:
            last_said.update(dict.fromkeys(subject, new))
            sizes[new] = len(subject)
    for old, new in reversed(repeats):  # What changes the later one changes both.
        old.sequels.update(new.sequels)
    for statement in statements:
        statement.piece.sequels += statement.sequels - {statement.piece}


def _tie_by_place(statements: list[_Statement], prompts: Sequence[Speech]) -> None:
    """A rule is often taken back soon, in other words: "Use npm." "Make it pnpm."."""
    places = {speech: at for at, speech in enumerate(prompts)}
    stating = {statement.piece for statement in statements}
    likely_rules = (s.piece for s in statements if s.commands and s.piece.worth >= tuning.LASTS)
    for piece in dict.fromkeys(likely_rules):
        near = _within_reach(prompts, places[piece.speech])
        short = (each.pieces[0] for each in near if len(each.said.text) <= tuning.SHORT_CHARS)
        piece.sequels += islice(filter(stating.__contains__, short), tuning.FOLLOWERS)


def _within_reach(prompts: Sequence[Speech], at: int) -> Iterator[Speech]:
    """The prompts soon after this one. Those that an earlier record left out count too."""
    distance = 0
    for before, after in pairwise(prompts[at : at + 1 + tuning.FOLLOWER_REACH]):
        distance += 1 + before.said.gap_after
        if distance <= tuning.FOLLOWER_REACH:
            yield after


def _rank_sequels_first(statements: list[_Statement]) -> None:
    for statement in statements:
        for sequel in statement.piece.sequels:
            sequel.worth = max(sequel.worth, statement.piece.worth * _JUST_ABOVE)
