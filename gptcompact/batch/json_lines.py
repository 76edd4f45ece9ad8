"""`--json`: one event a line on stdout, and `result` last."""

import json

from gptcompact.commands.status import spending
from gptcompact.events import (
    CommandOutput,
    Compaction,
    Event,
    Notice,
    Opened,
    Output,
    Progress,
    ReasoningDelta,
    Reply,
    Retry,
    StepStart,
    TextDelta,
    ToolEnd,
    ToolStart,
    TurnEnd,
)
from gptcompact.messages import Json, Usage
from gptcompact.session import Session

TYPES: dict[type, str] = {
    StepStart: "step_start",
    TextDelta: "text_delta",
    ReasoningDelta: "reasoning_delta",
    Retry: "retry",
    Reply: "reply",
    ToolStart: "tool_start",
    CommandOutput: "command_output",
    ToolEnd: "tool_end",
    Progress: "progress",
    Notice: "notice",
    Compaction: "compaction",
    Output: "output",
    Opened: "opened",
    TurnEnd: "turn_end",
}
_STATUSES = {1: "failed", 2: "failed", 3: "incomplete"}


class JsonLines:
    def __init__(self) -> None:
        self.session: Session | None = None
        self._last = TurnEnd("done")
        self._compactions = 0

    def emit(self, event: Event) -> None:
        if isinstance(event, TurnEnd):
            self._last = event
        self._compactions += isinstance(event, Compaction)
        _write({"type": TYPES[type(event)], **_fields(event)})

    def result(self, exit_code: int, error: str) -> None:
        session = self.session
        ledger = session and session.ledger
        _write(
            {
                "type": "result",
                "status": _STATUSES.get(exit_code, "interrupted")
                if exit_code
                else self._last.status,
                "exit_code": exit_code,
                "text": "" if exit_code else self._last.text,
                "error": error or None,
                "conversation": (session and session.conversation.name) or None,
                "steps": ledger.steps if ledger else 0,
                "compactions": self._compactions,
                **spending(
                    *((ledger.spent, ledger.spent_on_summaries) if ledger else (Usage(), Usage()))
                ),
            }
        )


def _fields(event: Event) -> Json:
    match event:
        case Reply(message):
            return {"id": message.id, "text": message.content, "cut_short": message.failed}
        case ToolStart(call):
            return {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        case ToolEnd(call, message):
            result = {"id": message.id, "output": message.content, "failed": message.failed}
            return {"call_id": call.id, "name": call.name, **result}
    return dict(vars(event))


def _write(line: Json) -> None:
    print(json.dumps(line), flush=True)  # ASCII only, so no control code can reach a terminal.
