"""Text in columns."""

from collections.abc import Iterable, Sequence

from gptcompact.text import columns

_HELP_MARGIN = 16


def show_help(rows: Iterable[tuple[str, str]]) -> str:
    """Each name with its help beside it, wrapped to the screen."""
    from shutil import get_terminal_size
    from textwrap import wrap

    room = max(get_terminal_size().columns - _HELP_MARGIN - 1, _HELP_MARGIN)
    lines = []
    for name, text in rows:
        if len(name) >= _HELP_MARGIN:
            lines += wrap(name, room + _HELP_MARGIN, break_on_hyphens=False, subsequent_indent="  ")
            name = ""
        for part in wrap(text, room) or [""]:
            lines.append(f"{name:{_HELP_MARGIN}}{part}".rstrip())
            name = ""
    return "\n".join(lines)


def show_table(rows: Sequence[Sequence[str]]) -> str:
    """The last column needs no padding, so the bar of `status` does not load wcwidth."""
    widths = [max(map(columns, column)) for column in list(zip(*rows, strict=True))[:-1]]
    return "\n".join("  ".join([*map(_padded, row, widths), row[-1]]).rstrip() for row in rows)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))
