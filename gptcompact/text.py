"""Small operations on text that every layer needs."""

import re
from collections.abc import Iterable

# Control codes other than tab and newline, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SNIFFED_BYTES = 8192
LINE_CHARS = 320  # `recall` counts a longer line as several, so that a small page holds any line.
_MOST_SPACING = 8  # Characters that are read for each one shown, as spaces run together.
_LIKENESS = 0.7  # That a misspelt word has to the right one.
NAME_CHARS, CAUSE_CHARS = 80, 400  # How much an error quotes of a name, and of another's error.


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_SNIFFED_BYTES]


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey. It needs no state, so it suits streams."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def printable_json(text: str) -> str:
    """The same JSON, with an escape for whatever a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def columns(text: str) -> int:
    """Its width on a terminal."""
    if text.isascii():
        return len(text)
    import wcwidth

    return wcwidth.width(text)


def squeeze(text: str) -> str:
    return " ".join(text.split())


def one_line(text: str, width: int) -> str:
    flat = squeeze(text[: width * _MOST_SPACING])
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, with a leading space; empty if none is near."""
    from difflib import get_close_matches

    near = get_close_matches(word.lower(), list(choices), n=1, cutoff=_LIKENESS)
    return f" Did you mean {near[0]}?" if near else ""


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def encodable(text: str) -> str:
    """Text that a file can hold: UTF-16 halves are joined, and a lone one is replaced."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def size_limit(size: int) -> str:
    """A round number of bytes."""
    kilobytes = size // 1024
    return f"{kilobytes} KB" if kilobytes < 1024 else f"{kilobytes // 1024} MB"


def line_end(text: str, at: int) -> int:
    """Where the line ends in which this place lies."""
    found = text.find("\n", at)
    return len(text) if found < 0 else found
