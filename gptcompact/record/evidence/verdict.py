"""The lines of an output that say how it went."""

import re

from gptcompact.shortening.alarms import ALARM

_TALLY = re.compile(r"\d (?:pass|fail|error|test|problem|issue)|^\W{0,3}(?:ok|pass|success|done)\b")
_LAST_LINES = 12
_ENDS = 1_000  # Lines. The middle of a longer output is not searched.
_EACH_END = 3  # The first errors are causes, and the last are verdicts.


def verdict(lines: list[str], *, alarming: bool) -> list[str]:
    """The lines that say how it went. Only in an `alarming` output does every error count."""
    end = [line for line in lines[-_LAST_LINES:] if line.strip()]
    tallies = [line for line in end if _TALLY.search(line.lower())][-1:]
    if not alarming:
        alarms = [line for line in end if ALARM.match(line.lower())]
        return tallies + alarms[-_EACH_END:] + (end if len(end) == 1 else [])
    ends = lines if len(lines) < 2 * _ENDS else lines[:_ENDS] + lines[-_ENDS:]
    alarms = list(dict.fromkeys(line for line in ends if ALARM.search(line.lower())))
    return tallies + (alarms[:_EACH_END] + alarms[-_EACH_END:] or end[-_EACH_END:])
