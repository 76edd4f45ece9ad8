"""`--json`: one event a line on stdout, and `result` last."""

import json

from gptcompact.batch.result import Tally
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
from gptcompact.messages import Json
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


class JsonLines:
    def __init__(self) -> None:
        self._tally = Tally()

    def emit(self, event: Event) -> None:
        self._tally.hear(event)
        _write({"type": TYPES[type(event)], **_fields(event)})

    def finish(self, session: Session | None, error: BaseException | None = None) -> None:
        _write({"type": "result", **vars(self._tally.result(session, error))})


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
