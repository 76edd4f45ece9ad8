"""A message as pieces that can be kept or left out one by one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

from gptcompact.entries import Said
from gptcompact.record.dialogue.sentences import pieces
from gptcompact.record.format import CUT, indent, said_text
from gptcompact.tokens import Count

_MISSES = 30  # So many pieces in a row that did not fit end the search for one that does.


class Speech:
    """A message of the dialogue, and which of its pieces are kept so far."""

    def __init__(self, said: Said) -> None:
        self.said = said
        self.pieces = [Piece(self, at, text) for at, text in enumerate(pieces(said.text.strip()))]
        self.kept: set[int] = set()
        self.spent = 0

    @property
    def is_whole(self) -> bool:
        return len(self.kept) == len(self.pieces)

    def clear(self) -> None:
        self.kept, self.spent = set(), 0

    def take(self, at: int, room: int, count: Count) -> int | None:
        """Keep a piece, and return what that costs; None if it does not fit.

        The opening comes along, and of a user's message the end too: they say what it is about,
        so that words from a pasted mail do not pass for the user's own.
        """
        frame = {0, len(self.pieces) - 1} if self.said.role == "user" and at else {0}
        new = ({at} | frame) - self.kept
        sides = {n + step for n in new for step in (-1, 1)}
        gaps = sum(0 <= n < len(self.pieces) for n in sides - new - self.kept)
        cost = sum(_size(self.pieces[n].text, count) for n in new)
        cost += (gaps - 1 if self.kept else gaps) * count(f" {CUT}")
        cost += 0 if self.kept else count(said_text(Said(self.said.role, "", self.said.id)))
        if cost > room:
            return None
        self.kept |= new
        self.spent += cost
        return cost

    def shown(self) -> Said:
        parts = []
        for kept, run in groupby(self.pieces, lambda p: p.is_kept and p.text.strip() != CUT):
            part = "".join(piece.text for piece in run)
            ending = "\n" if part.rstrip(" \t").endswith("\n") else " "
            parts.append(part if kept else CUT + ending)
        is_cut = self.said.is_cut or not self.is_whole
        return replace(self.said, text="".join(parts).rstrip(), is_cut=is_cut)


@dataclass(slots=True, eq=False)
class Piece:
    """A sentence, line or list of a message, which is kept or left out whole."""

    speech: Speech
    at: int
    text: str
    worth: float = 0
    sequels: list["Piece"] = field(default_factory=list)  # Later ones that may correct it.

    @property
    def is_kept(self) -> bool:
        return self.at in self.speech.kept


def ranked(some: Iterable[Piece]) -> list[Piece]:
    return sorted(some, key=lambda piece: -piece.worth)


def keep_pieces(some: Iterable[Piece], room: int, count: Count, patience: int = _MISSES) -> int:
    """Keep in order those that fit, but none without its sequels. Returns the tokens spent."""
    left, misses = room, 0
    for piece in some:
        if piece.is_kept or not all(sequel.is_kept for sequel in piece.sequels):
            continue
        if (cost := piece.speech.take(piece.at, left, count)) is not None:
            left, misses = left - cost, 0
        elif (misses := misses + 1) > patience:
            break
    return room - left


def _size(text: str, count: Count) -> int:
    text = text.rstrip(" ")
    return count(" " + indent(text) + ("\n " if text.endswith("\n") else ""))
