"""What a conversation may be called, and the name that a new one gets."""

import re

from gptcompact.errors import UsageFailure
from gptcompact.messages import Message

# Accents and vowel signs, which `\w` lacks.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e01-\u0e3a\u0e40-\u0e4e"
_NAME = re.compile(rf"\w[\w{_MARKS} .+@-]{{0,59}}(?<![ .])")
_RUN = re.compile(rf"[\w{_MARKS}-]+")
# Longer runs with digits are ids or secrets. Scripts without spaces have no words to pick.
_WORD = re.compile(r"[^\W\d_][^\d_]{1,15}|[^\W\d_][^_]{1,5}")
_UNSPACED = "\u2e80"
_FILLER = frozenset(
    "about an and are at be can could did do does for from hello hey hi how im in is it me my of "  # noqa: SIM905
    "on or please see tell that the there this to was we what when which why with would you".split()
)
_READ_CHARS, _MOST_WORDS, _LONGEST_WORD, _LONGEST_NAME = 400, 4, 16, 40


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageFailure(
            f"{name!r} cannot name a conversation. Use up to 60 letters, digits, spaces, "
            "dots, dashes and underscores, starting with a letter or a digit."
        )
    return name


def name_after(message: Message) -> str:
    """The name of a conversation that starts with this. A `!command` counts, and not its output."""
    return name_from((message.facts and message.facts.command) or message.content)


def name_from(prompt: str) -> str:
    """A readable name, from the first telling words of a prompt."""
    runs = _RUN.findall(re.sub("['’]", "", prompt[:_READ_CHARS].lower()))
    runs = [run[:_LONGEST_WORD] if run >= _UNSPACED else run for run in runs]
    words = [run for run in runs if _WORD.fullmatch(run) and run not in _FILLER]
    return "-".join(words[:_MOST_WORDS])[:_LONGEST_NAME].rstrip("-") or "chat"
