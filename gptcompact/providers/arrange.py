"""Any list of messages, rearranged into one that the strictest server accepts.

Each decision depends only on earlier messages. So appending a message never changes what was sent
before it, and the provider's prompt cache keeps hitting.
"""

import json
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from hashlib import sha256

from gptcompact.messages import Message, Reasoning, Role, ToolCall, valid_tool_name
from gptcompact.providers.loose import parse_json
from gptcompact.providers.presets import Dialect

OPENING = "(The conversation starts here.)"
BRIDGE = "(I have the results.)"
_PINNED = "[Pinned, to keep in mind:] "  # Or it would read as the start of the next prompt.
GO_ON = "Continue."
MISSING_RESULT = "(This call has no result.)"
NO_OUTPUT = "(no output)"
NO_IMAGE = "(An image was left out: this model cannot see it.)"
IMAGE_REFUSED = "(An image was left out: the provider did not take it.)"

_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_SHORT_ID = re.compile(r"[a-zA-Z0-9]{9}")
_SHORT_ID_CHARS = 9


@dataclass(slots=True)
class WireMessage:
    """A message as a server gets it. Neighbours in one role are its parts."""

    role: Role
    parts: list[str]
    images: tuple[str, ...] = ()
    calls: Sequence[ToolCall] = ()
    call_id: str = ""
    reasoning: Reasoning | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


def _parts(text: str) -> list[str]:
    return [text] if text and not text.isspace() else []


def _arguments(written: str) -> str:
    if isinstance(parse_json(written), dict):
        return written
    return json.dumps({"invalid_arguments": written}) if written.strip() else "{}"


class Arranger:
    """Puts messages in a server's order. Without `tools`, calls and results become text."""

    def __init__(self, dialect: Dialect, tools: bool) -> None:
        self._dialect = dialect
        self._tools = tools
        self._valid_id = (_SHORT_ID if dialect.short_ids else _ID).fullmatch
        self._turns: list[WireMessage] = []
        self._last: Role | None = None
        self._ids: set[str] = set()
        self._waiting: dict[str, list[str]] = {}  # From a call's own id to its ids on the wire.
        self._images: tuple[str, ...] = ()  # From results, where those cannot carry them.

    def add(self, message: Message) -> None:
        parts, images = _parts(_PINNED * (message.kind == "pin") + message.content), message.images
        if images and not (self._dialect.images and message.role in ("user", "tool")):
            parts, images = [*parts, NO_IMAGE], ()
        elif not self._dialect.left_out.isdisjoint(images):
            kept = tuple(image for image in images if image not in self._dialect.left_out)
            parts, images = [*parts, IMAGE_REFUSED], kept
        if message.role == "assistant":
            self._reply(message, parts)
        elif message.role == "tool":
            self._result(message.call_id, parts or [NO_OUTPUT], images)
        elif not (parts or images):
            return
        elif message.role == "system" and self._last in (None, "system"):
            self._say("system" if self._dialect.system_role else "user", parts)
        elif message.role == "system" or message.kind in ("hint", "note"):
            self._aside(parts, images)
        else:
            self._settle()
            self._user(parts, images)

    def take_final(self) -> list[WireMessage]:
        """Only the last turn can still change."""
        final, self._turns = self._turns[:-1], self._turns[-1:]
        return final

    def ending(self, resumed: bool = False) -> list[WireMessage]:
        """The turns not yet taken, if no more messages were to come. More still may.

        A reply that is `resumed` stays the last, for the model to go on with.
        """
        end = copy(self)
        end._turns = [replace(turn, parts=[*turn.parts]) for turn in self._turns]
        end._settle()
        if end._last not in ("user", "tool") and not (resumed and end._last == "assistant"):
            end._user([GO_ON])
        return end._turns

    def _reply(self, message: Message, parts: list[str]) -> None:
        if not (parts or message.calls):
            return
        self._settle()
        if self._last in (None, "system"):
            self._user([OPENING])
        if message.calls and not self._tools:
            made = [f"[Called {call.name} with {call.arguments}]" for call in message.calls]
            self._say("assistant", parts + made)
            return
        turn = self._say("assistant", parts)
        turn.calls = [self._call(call) for call in message.calls]
        turn.reasoning = message.reasoning or turn.reasoning

    def _call(self, call: ToolCall) -> ToolCall:
        wire = call.id
        while wire in self._ids or not self._valid_id(wire):
            wire = sha256(f"{len(self._ids)} {wire!a}".encode()).hexdigest()[:_SHORT_ID_CHARS]
        self._ids.add(wire)
        self._waiting.setdefault(call.id, []).append(wire)
        name = valid_tool_name(call.name) or "unnamed"
        fields = (wire, name, _arguments(call.arguments))
        return call if fields == (call.id, call.name, call.arguments) else ToolCall(*fields)

    def _result(self, call_id: str, parts: list[str], images: tuple[str, ...]) -> None:
        wires = self._waiting.get(call_id)
        if not wires:
            self._aside(["[Tool result]\n" + "\n\n".join(parts)], images)
            return
        self._answer(wires.pop(0), parts)
        if not wires:
            del self._waiting[call_id]
        self._hold(images)

    def _aside(self, parts: list[str], images: tuple[str, ...]) -> None:
        """Text that is not the user's joins a result, so that it does not end the model's turn."""
        if self._last == "assistant":
            self._settle()
        if self._last == "tool":
            self._turns[-1].parts += parts
            self._hold(images)
        else:
            self._user(parts, images)

    def _hold(self, images: tuple[str, ...]) -> None:
        if self._dialect.images_in_results:
            self._turns[-1].images += images
        else:
            self._images += images
        if not self._waiting:
            self._settle()

    def _settle(self) -> None:
        """End the step: every call has a result, and their images follow."""
        if self._waiting:
            for wires in self._waiting.values():
                for wire in wires:
                    self._answer(wire, [MISSING_RESULT])
            self._waiting = {}
        if self._images:
            self._user(["(The images from those results.)"], self._images)
            self._images = ()

    def _answer(self, wire: str, parts: list[str]) -> None:
        self._turns.append(WireMessage("tool", parts, call_id=wire))
        self._last = "tool"

    def _user(self, parts: list[str], images: tuple[str, ...] = ()) -> None:
        if self._last == "tool":
            self._say("assistant", [BRIDGE])
        self._say("user", parts).images += images

    def _say(self, role: Role, parts: list[str]) -> WireMessage:
        if role == self._last:
            self._turns[-1].parts += parts
        else:
            self._turns.append(WireMessage(role, parts))
            self._last = role
        return self._turns[-1]
