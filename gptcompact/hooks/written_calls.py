"""Catch a tool call that the model wrote as text, and have it try again."""

import re
from collections.abc import Iterable

from gptcompact.errors import LimitReached
from gptcompact.events import Retry
from gptcompact.points import AfterStep, Nudge, TurnStart
from gptcompact.session import Session

MOST_TRIES = 3
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_FENCED = re.compile(r"\s*```\w*\n((?:(?!```).)*)```\s*", re.DOTALL)
_MARKUP = (
    r"(?:<tool_call>|<function_calls?>|<function=|<invoke |\[TOOL_CALLS\]|<[|｜]tool.call"
    r"|<\|python_tag\|>|to=functions\.)[\s\S]{0,200}?\b(?:%s)\b"
)
_BARE_JSON = (
    r'\s*\[?\s*\{(?:[^{}]{0,80}\{)?[^{}]{0,80}?"(?:name|tool)"\s*:\s*"(?:%s)"\s*,\s*'
    r'"(?:arguments|parameters|input|args)"'
)
_NUDGE = "[You wrote a tool call as text, so nothing was run. Make a real tool call, or answer.]"


class WrittenCalls:
    """The hooks that send back a call that was written as text."""

    def __init__(self) -> None:
        self._tries = 0

    def turn_start(self, session: Session, point: TurnStart) -> None:
        self._tries = 0

    def after_step(self, session: Session, point: AfterStep) -> Nudge | None:
        reply = point.reply
        if reply.calls or not is_written_call(reply.content, (s.name for s in session.specs)):
            self._tries = 0
            return None
        self._tries += 1
        if self._tries == MOST_TRIES:
            raise LimitReached(
                f"The model wrote its tool call as text {MOST_TRIES} times, so nothing was run. "
                "Turn on tool calling in its server, or use another model or --no-tools."
            )
        session.emit(Retry("The model wrote a tool call as text.", 0))
        return Nudge(_NUDGE)


def is_written_call(text: str, tools: Iterable[str]) -> bool:
    """Markup that an answer quotes as code is an example, unless it is all of the answer."""
    if not (names := "|".join(map(re.escape, tools))):
        return False
    bare = whole[1] if (whole := _FENCED.fullmatch(text)) else _QUOTED.sub("", text)
    return bool(re.search(_MARKUP % names, bare, re.I) or re.match(_BARE_JSON % names, bare, re.I))
