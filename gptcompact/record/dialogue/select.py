"""Choose what to keep of the dialogue."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from gptcompact.entries import Said
from gptcompact.record import tuning
from gptcompact.record.dialogue import answers
from gptcompact.record.dialogue.lasting import weigh
from gptcompact.record.dialogue.speech import Piece, Speech, keep_pieces, ranked
from gptcompact.record.dialogue.wording import Wording
from gptcompact.record.focus import Focus
from gptcompact.record.format import CUT
from gptcompact.tokens import Count

_LEAST = 20  # Tokens, below which it is no use to start on a paste.
_FOR_FIRST, _LEAST_FOR_FIRST = 0.25, 40


class Dialogue:
    """What was said, and which pieces of it are kept. Each `keep` method returns its cost."""

    def __init__(self, dialogue: Sequence[Said], focus: Focus, count: Count) -> None:
        self._focus, self._count = focus, count
        self._speeches = [Speech(said) for said in _without_empty(dialogue)]
        self._asks = [speech for speech in self._speeches if speech.said.role != "assistant"]
        self._prompts = [speech for speech in self._asks if speech.said.role == "user"]
        weigh(self._asks, focus)
        self._lasting = _lasting(piece for speech in self._asks for piece in speech.pieces)

    @property
    def shows_last_prompt(self) -> bool:
        return bool(self._prompts and self._prompts[-1].kept)

    def clear(self) -> None:
        for speech in self._speeches:
            speech.clear()

    def keep_task(self, ids: Container[str], room: int) -> int:
        task = [speech for speech in reversed(self._prompts) if speech.said.id in ids]
        return self.keep_best_of(task, room)

    def keep_last_prompt(self, room: int) -> int:
        return self.keep_best_of(self._prompts[-1:], room)

    def keep_lasting(self, room: int) -> int:
        """The first prompt, which sets the scene, and what looks like a rule or a fact."""
        for_first = min(room, max(int(room * _FOR_FIRST), _LEAST_FOR_FIRST))
        spent = keep_pieces(self._lasting, room - for_first, self._count)
        spent += self.keep_best_of(self._prompts[:1], for_first)
        return spent + keep_pieces(self._lasting, room - spent, self._count)

    def keep_short_statements(self, ids: Container[str], room: int) -> int:
        """Of these prompts, the shortest first, and no questions."""
        short = [
            speech.pieces[0]
            for speech in reversed(self._prompts)
            if speech.said.id in ids
            and len(speech.said.text) <= tuning.SHORT_CHARS
            and not Wording(speech.said.text).is_question
        ]
        return keep_pieces(sorted(short, key=lambda piece: len(piece.text)), room, self._count)

    def keep_approved(self, room: int) -> int:
        """Each with the yes after it: whole if it fits, and else its opening with its id."""
        pairs = zip(self._speeches, self._speeches[1:], strict=False)
        approved = [pair for pair in pairs if pair[0].said.approved][-tuning.MOST_APPROVED :][::-1]
        openings = (speech.pieces[0] for pair in approved for speech in pair)
        left = room - keep_pieces(openings, room, self._count)
        for speech, _ in approved:
            if self._count(speech.said.text) - speech.spent <= left:
                left -= keep_pieces(speech.pieces, left, self._count)
        return room - left

    def keep_prompts(self, room: int, *, thrifty: bool) -> int:
        """Ordinary messages, then pastes. If `thrifty`, an older paste gets a smaller part."""
        left = room - self.keep_last_prompt(room // 2)
        newest_first = list(enumerate(reversed(self._asks)))
        worths = {
            piece: piece.worth + tuning.RECENCY / (2 + age)
            for age, speech in newest_first
            if len(speech.said.text) <= tuning.PASTE_CHARS
            for piece in speech.pieces
        }
        order = sorted(worths, key=lambda piece: -worths[piece])
        for _ in range(2):  # A piece that came before its sequel gets a second chance.
            left -= keep_pieces(order, left, self._count)
        for age, speech in newest_first:
            part = min(room // (2 + 2 * age) - speech.spent if thrifty else left // 2, left)
            if not speech.is_whole and part >= _LEAST:
                left -= self.keep_best_of([speech], part)
        return room - left

    def keep_answers(self, room: int, among: Container[str] | None = None) -> int:
        """An answer whose prompt is left out would seem to answer the prompt before it."""
        chosen, asked = [], True
        for speech in self._speeches:
            if speech.said.role == "user":
                asked = bool(speech.kept)
            elif speech.said.role == "assistant" and asked:
                chosen += [speech] if among is None or speech.said.id in among else []
        return keep_pieces(ranked(answers.weighed(chosen, self._focus)), room, self._count)

    def keep_best_of(self, speeches: Sequence[Speech], room: int) -> int:
        """Of each message: its two ends, what lasts, and then the rest from the top."""
        left = room
        for speech in speeches:
            pieces = speech.pieces
            left -= keep_pieces([pieces[0], pieces[-1]], left, self._count)
            left -= keep_pieces(_lasting(iter(pieces)), left * 2 // 3, self._count)
            left -= keep_pieces(pieces, left, self._count, patience=0)
        return room - left

    def chosen(self) -> tuple[Said, ...]:
        """What was kept, with a count wherever prompts are left out."""
        kept: list[Said] = []
        for speech in self._speeches:
            if speech.kept and (said := speech.shown()).text != CUT:
                kept.append(said)
            elif kept and (gap := speech.said.gap_after + (speech.said.role == "user")):
                kept[-1] = replace(kept[-1], gap_after=kept[-1].gap_after + gap)
        return tuple(kept)


def abridge(text: str, room: int, count: Count) -> str:
    """A user's message in about `room` tokens."""
    dialogue = Dialogue([Said("user", text)], Focus(""), count)
    dialogue.keep_last_prompt(room)
    return "".join(said.text for said in dialogue.chosen())


def _without_empty(dialogue: Sequence[Said]) -> list[Said]:
    """An empty message may still tell of a gap after it."""
    kept: list[Said] = []
    for said in dialogue:
        if said.text.strip():
            kept.append(said)
        elif kept and said.gap_after:
            kept[-1] = replace(kept[-1], gap_after=kept[-1].gap_after + said.gap_after)
    return kept


def _lasting(pieces: Iterator[Piece]) -> list[Piece]:
    return ranked(piece for piece in pieces if piece.worth >= tuning.LASTS)
