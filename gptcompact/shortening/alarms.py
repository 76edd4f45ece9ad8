"""The words by which a line of output sounds like an error."""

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
