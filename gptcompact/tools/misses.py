"""Tell the model why an `edit` did not match, so that its next try does."""

import re
from collections import Counter, defaultdict
from itertools import islice

from gptcompact.secrets import PLACEHOLDER
from gptcompact.text import squeeze
from gptcompact.tools.files import shown_lines

_NUMBERED = re.compile(r"^ *\d+(?:\t|: |→|$)", re.MULTILINE)
_MOST_NAMED, _MOST_SHOWN_LINES, _MOST_LINE_CHARS = 10, 30, 300
_MOST_COMPARED = 50  # Lines, since comparing by likeness is slow.


def explain_repeats(data: bytes, target: bytes) -> str:
    starts = re.finditer(b"(?=%s)" % re.escape(target), data)
    lines = [data.count(b"\n", 0, found.start()) + 1 for found in islice(starts, _MOST_NAMED)]
    return (
        f"`old` stands there {max(data.count(target), len(lines))} times, from line "
        f"{', '.join(map(str, dict.fromkeys(lines)))}. Add the text around one, or set all=true."
    )


def explain_miss(text: str, old: str) -> str:
    """`text` is the file as the model may see it."""
    if PLACEHOLDER in old:
        return f"`old` is not in the file: {PLACEHOLDER} stands for a secret. Edit around it."
    lines, wanted = list(shown_lines(text)), list(shown_lines(old))
    cause = ""
    if all(map(_NUMBERED.match, wanted)):
        cause = " Leave out the line numbers."
        wanted = [_NUMBERED.sub("", line, count=1) for line in wanted]
    start = _nearest(list(map(squeeze, lines)), list(map(squeeze, wanted)))
    if start is None:
        return f"`old` is not in the file, nor anything like it.{cause} Read the file again."
    near = lines[start : start + len(wanted)]
    if not cause and squeeze("\n".join(wanted)) in squeeze("\n".join(near)):
        cause = " Its spaces, tabs or line ends differ."
    differing = next((n for n, line in enumerate(near) if line != wanted[n]), 0)
    skipped = max(differing - _MOST_SHOWN_LINES // 2, 0)
    numbered = islice(enumerate(near, start + 1), skipped, skipped + _MOST_SHOWN_LINES)
    rows = "\n".join(f"{number}\t{line[:_MOST_LINE_CHARS]}" for number, line in numbered)
    return f"The nearest text:\n{rows}\n`old` is not in the file.{cause}"


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Where the wanted lines would start. Each that is found votes, a rare one for more."""
    places = defaultdict(list)
    for index, line in enumerate(lines):
        places[line].append(index)
    votes: dict[int, float] = defaultdict(float)
    for offset, line in enumerate(wanted):
        for index in places[line][:_MOST_COMPARED] if line else ():
            votes[max(index - offset, 0)] += len(line) / len(places[line])
    if votes:
        return max(votes, key=votes.__getitem__)
    longest = max(wanted, key=len, default="")
    alike = _most_alike(lines, longest) if longest else None
    return None if alike is None else max(alike - wanted.index(longest), 0)


def _most_alike(lines: list[str], wanted: str) -> int | None:
    from difflib import get_close_matches

    words = set(re.findall(r"\w+", wanted))
    shared = Counter({n: sum(word in line for word in words) for n, line in enumerate(lines)})
    candidates = {lines[n][:_MOST_LINE_CHARS]: n for n, _ in shared.most_common(_MOST_COMPARED)}
    within = [line for line in candidates if wanted in line]
    found = within or get_close_matches(wanted[:_MOST_LINE_CHARS], candidates, n=1)
    return candidates[found[0]] if found else None
