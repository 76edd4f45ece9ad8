"""Printing to the two streams. Whatever a terminal would obey is spelt out."""

import sys

from gptcompact.text import printable


def say(text: str) -> None:
    """To standard error, which is for people."""
    print(printable(text), file=sys.stderr, flush=True)


def show(text: str, end: str = "\n") -> None:
    """To standard output, which is for answers."""
    print(printable(text), end=end, flush=True)
