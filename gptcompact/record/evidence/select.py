"""Fill the room with the lines that the model pointed at, and then with the best of the ranking."""

from collections.abc import Iterable, Sequence

from gptcompact.entries import Excerpt
from gptcompact.record import tuning
from gptcompact.record.evidence.lines import LONG_LINE
from gptcompact.record.evidence.pointers import PointedLines
from gptcompact.record.evidence.rank import HEAD, NAME, NOWHERE, Pick, Ranking
from gptcompact.record.evidence.words import words_in
from gptcompact.record.format import GAP, MARKS, excerpt_text
from gptcompact.tokens import Count

_MISSES = 40  # So many picks that did not fit end the search for one that does.


class Selection:
    """The evidence that is chosen so far, and the room that is left."""

    def __init__(self, ranking: Ranking, room: int, shown: str, count: Count) -> None:
        """`shown` is what the context holds anyway, and need not be quoted."""
        self._ranking, self._room, self._left, self._count = ranking, room, room, count
        self._most_names = room
        self._lines = {GAP, *map(str.strip, shown.splitlines())}
        self._words = words_in(shown)
        self._chosen: dict[int, set[int]] = {}  # Lines by quotable.
        self._listed: dict[str, int] = {}  # Bare names, each with the quotable where it belongs.

    def take_pointed(self, pointed: Sequence[PointedLines]) -> None:
        """Each run whole and in the model's order, and then the best of those too large."""
        reserved = int(self._room * (1 - tuning.POINTED_SHARE))
        self._left -= reserved
        too_large: set[tuple[int, int]] = set()
        for at, lines in pointed:
            quotable, chosen = self._ranking.quotables[at], self._chosen.get(at, set())
            run = [n for n in lines if n not in chosen and quotable.lines[n] not in MARKS]
            if not self._take(at, [n for n in run if len(quotable.lines[n]) <= LONG_LINE]):
                too_large.update((at, n) for n in run)
        self._take_picks(pick for pick in self._ranking.picks if pick[1:3] in too_large)
        self._left += reserved
        if pointed:  # The model has said what it needs, so guessed names are mostly noise.
            self._most_names = int(self._room * tuning.NAMES_BESIDE_POINTERS)

    def take_ranked(self, *, quoting: bool) -> None:
        """Without `quoting`, files and calls are only named."""
        self._take_picks(pick for pick in self._ranking.picks if quoting or pick.line == HEAD)

    def chosen(self) -> tuple[list[Excerpt], tuple[str, ...]]:
        """The excerpts, and the names that belong to none of them."""
        names: dict[int, list[str]] = {}
        for name, home in sorted(self._listed.items()):
            names.setdefault(home if home in self._chosen else NOWHERE, []).append(name)
        quotables, chosen = self._ranking.quotables, sorted(self._chosen.items())
        excerpts = [quotables[at].excerpt(lines, names.get(at, [])) for at, lines in chosen]
        return excerpts, tuple(names.get(NOWHERE, ()))

    def _take_picks(self, picks: Iterable[Pick]) -> None:
        misses = 0
        for _, at, line, name in picks:
            if line == HEAD:
                misses += not self._take(at, [])
            else:
                misses += not (self._list(name, at) if line == NAME else self._quote(at, line))
            if misses > _MISSES:
                break

    def _list(self, name: str, home: int) -> bool:
        if name in self._words or len(self._listed) >= self._most_names:
            return True
        if fitted := self._spend(self._count(f" {name}")):
            self._listed[name] = home
        return fitted

    def _quote(self, at: int, line: int) -> bool:
        quotable, chosen = self._ranking.quotables[at], self._chosen.get(at, set())
        is_repeat = (
            quotable.keys[line] in self._lines
            and quotable.lines[line] not in quotable.source.verdict
        )
        if line in chosen or is_repeat:
            return True
        above = quotable.heading(line)
        placed = above is None or above in chosen or self._take(at, [above])
        return placed and self._take(at, [line])

    def _take(self, at: int, run: list[int]) -> bool:
        """Name a source, and quote a run of its lines."""
        quotable, chosen = self._ranking.quotables[at], self._chosen.get(at)
        if len(run) > self._left:  # Spares counting a whole file that cannot fit.
            return False
        texts = list(map(quotable.quoted, run))
        texts += [excerpt_text(quotable.source.head)] if chosen is None else []
        joined = len({run[0] - 1, run[-1] + 1} & (chosen or set())) if run else 0
        gaps = 1 - joined + (not chosen) if run and not quotable.is_numbered else 0
        if not self._spend(sum(map(self._count, texts)) + gaps * self._count("…\n")):
            return False
        self._chosen.setdefault(at, set()).update(run)
        self._lines.update(quotable.keys[n] for n in run)
        self._cover(words_in("".join(texts)))
        return True

    def _cover(self, words: set[str]) -> None:
        """A name that now stands in a line needs no listing."""
        self._words |= words
        for name in words:
            if self._listed.pop(name, None) is not None:
                self._left += self._count(f" {name}")

    def _spend(self, cost: int) -> bool:
        if fits := cost <= self._left:
            self._left -= cost
        return fits
