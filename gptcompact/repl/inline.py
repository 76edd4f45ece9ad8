"""Markdown within a line. Anything else, such as HTML and entities, is shown as it was written."""

import re

from gptcompact.repl.screen import BOLD, CYAN, DIM, GLUE, ITALIC, STRUCK, UNDERLINE, WIDE, Screen

_LONGEST_SPAN = 400  # It bounds both the wait for a closing mark and the search for one.
_LONGEST_WORD = 200
_INSIDE = rf"[^\s*](?:.{{0,{_LONGEST_SPAN}}}?[^\s\\])??"
# Stricter than CommonMark, so that 2*3*4, x^*, snake_case and \hat{x}_i keep their marks.
_MARK = re.compile(
    rf"""
      \\[*_`]
    | (?<!`)(?P<ticks>`{{1,3}})(?!`)(?P<code>.{{1,{_LONGEST_SPAN}}}?)(?<!`)(?P=ticks)(?!`)
    | (?<![A-Za-z0-9*/^{{}})\]])(?P<stars>\*{{1,3}})(?![./])(?P<starred>{_INSIDE})(?<!\*)(?P=stars)
      (?![A-Za-z0-9*])
    | (?<![\w/{{}})\]|'$])_(?![_{{])(?P<slanted>{_INSIDE})(?<!_)_(?!\w)
    | ~~(?P<struck>{_INSIDE})~~
    | (?<![A-Za-z0-9\]])\[(?P<label>[^][]{{1,200}})\]\((?P<url>[^\s()]{{1,200}})\)
    | (?P<open>(?<![A-Za-z0-9*])\*+(?![\s*])|(?<!\w)_(?![\s_])|`+|~~|\[(?![^][]{{0,200}}\][^(]))
    """,
    re.VERBOSE,
)
_STARS = {"*": (ITALIC,), "**": (BOLD,), "***": (BOLD, ITALIC)}
_BREAK = re.compile(f"(?<=[^ \t])[ \t]|(?<=[{WIDE}])[{WIDE}]")
_WORD = re.compile(r"[^ \t]+")
_MARK_CHARS = 10  # More than the marks around a span take.


def styled(screen: Screen, text: str, *styles: str) -> str:
    """The text with styles for its marks. Words are painted singly, so rows can break anywhere."""
    parts, done = [], 0
    for mark in _MARK.finditer(text):
        if not mark["open"]:
            parts += [
                _words(screen, text[done : mark.start()], styles),
                _span(screen, mark, styles),
            ]
            done = mark.end()
    return "".join([*parts, _words(screen, text[done:], styles)])


def settled_length(text: str) -> int:
    """How much of an unfinished line will look the same whatever follows it."""
    stretches, start, end = [], 0, len(text)
    for mark in _MARK.finditer(text):
        unsure = mark.end() == len(text) or mark["open"]
        if unsure and len(text) - mark.start() <= _LONGEST_SPAN + _MARK_CHARS:
            end = mark.start()
            break
        if not mark["open"]:
            stretches.append((start, mark.start()))
            start = mark.end()
    stretches.append((start, end))
    cut = max((b.start() for span in stretches for b in _BREAK.finditer(text, *span)), default=0)
    return end - 1 if end - cut > _LONGEST_WORD else cut


def _span(screen: Screen, mark: re.Match[str], styles: tuple[str, ...]) -> str:
    if code := mark["code"]:
        shown = code if screen.coloured else mark[0]
        return screen.paint(shown.replace(" ", GLUE), *styles, CYAN)
    if stars := mark["stars"]:
        return styled(screen, mark["starred"], *styles, *_STARS[stars])
    if mark["slanted"]:
        return styled(screen, mark["slanted"], *styles, ITALIC)
    if mark["struck"]:
        return styled(screen, mark["struck"], *styles, STRUCK)
    if url := mark["url"]:
        label = styled(screen, mark["label"], *styles, UNDERLINE)
        return label if url == mark["label"] else f"{label} {screen.paint(f'({url})', DIM)}"
    return screen.paint(
        mark[0], *styles
    )  # A backslash stays, as it may be a path's or a formula's.


def _words(screen: Screen, text: str, styles: tuple[str, ...]) -> str:
    return _WORD.sub(lambda word: screen.paint(word[0], *styles), text) if any(styles) else text
