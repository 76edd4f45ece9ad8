"""What a tool is, and what every tool's code may use."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gptcompact.config import Settings
from gptcompact.errors import Failure
from gptcompact.events import Question
from gptcompact.messages import Facts, Json, ToolCall, ToolSpec
from gptcompact.session import Session
from gptcompact.session.permissions import decide, explain_refusal

STRING: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
BOOLEAN: Json = {"type": "boolean"}


class ToolError(Failure):
    """The call failed. The model reads the text and may try again."""


class Refused(ToolError):
    """The call was not approved, so the calls after it in the same reply are not run."""

    def __init__(self, text: str, reason: str = "") -> None:
        super().__init__(text)
        self.reason = reason  # In the user's words.


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or a signal, with the output that had arrived. Keep that, then raise `cause`."""

    def __init__(self, output: str, cause: KeyboardInterrupt) -> None:
        self.output = output
        self.cause = cause


@dataclass(frozen=True)
class Result:
    """What a tool returns."""

    text: str
    failed: bool = False
    diff: str = ""
    images: tuple[str, ...] = ()  # URLs, usually `data:`.
    facts: Facts | None = None
    whole: str | None = None  # What `text` is the start of. It is stored, for `recall`.


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool."""

    session: Session
    arguments: Json  # Checked against the schema's required names and top-level types.
    room: int  # In tokens. A longer result is shortened, and kept whole on disk.
    agreed: str = ""  # What the user has just agreed to, when a hook had them asked.

    def approve(self, question: Question, rules: Sequence[str] = ()) -> None:
        """Returns only if the user allows it. `rules` stand for a scope of several parts."""
        if self.agreed and question.detail == self.agreed:
            return
        if refusal := decide(self.session, question, rules):
            raise Refused(explain_refusal(self.session, refusal), refusal.reason)


@dataclass(frozen=True)
class Tool:
    """A tool: what the model is told of it, and the function that runs it."""

    spec: ToolSpec
    run: Callable[[ToolUse], Result | str]
    offered: Callable[[Settings], bool] = lambda settings: settings.tools
    reads_only: bool = False  # It changes nothing outside the conversation.


def spec(name: str, description: str, required: Json, optional: Json | None = None) -> ToolSpec:
    schema: Json = {"type": "object", "properties": required | (optional or {})}
    return ToolSpec(name, description, schema | ({"required": list(required)} if required else {}))


def always(settings: Settings) -> bool:
    return True


def arguments_of(call: ToolCall) -> Json:
    try:
        arguments = json.loads(call.arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    return {name: value for name, value in arguments.items() if value is not None}
