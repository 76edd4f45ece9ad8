"""The lines of an output that sound like errors, or say how it went."""

import re

ALARM_STEMS = (
    *("error", "fail", "fatal", "panic", "exception", "traceback", "assert", "denied"),
    *("refused", "not found", "no such", "timed out", "critical", "warn", "killed", "fault"),
)
# For lower-case text. A stem inside a longer name, such as `test_errors` or `default`, is no alarm.
ALARM = re.compile(
    r"(?:error|exception|warning)(?=[:\[(] ?)|(?<![\w./-])(?:errors?|fail(?:s|ed|ures?|ing)?|fatal"
    r"|panic(?:ked)?|exception|traceback|assert(?:ion)?|denied|refused|not found|no such|timed out"
    r"|critical|warn(?:ing)?|killed|(?:seg)?fault)(?![\w/-]|\.\w)"
)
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
        return tallies + alarms[-_EACH_END:] + end * (len(end) == 1)
    ends = lines if len(lines) < 2 * _ENDS else lines[:_ENDS] + lines[-_ENDS:]
    alarms = list(dict.fromkeys(line for line in ends if ALARM.search(line.lower())))
    return tallies + (alarms[:_EACH_END] + alarms[-_EACH_END:] or end[-_EACH_END:])
