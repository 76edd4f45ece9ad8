"""`--json`: one event a line on stdout, and `result` last."""

import json

from gptcompact.batch.result import Tally
from gptcompact.events import (
    Event,
    Reply,
    ToolEnd,
    ToolStart,
)
from gptcompact.messages import Json
from gptcompact.session import Session
from gptcompact.text import snake_case


class JsonLines:
    """The listener that prints each event as a line of JSON."""

    def __init__(self) -> None:
        self._tally = Tally()

    def emit(self, event: Event) -> None:
        self._tally.hear(event)
        _write({"type": snake_case(type(event).__name__), **_fields(event)})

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
