"""Make any list of messages one that a provider accepts, without losing a word of it."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gptcompact.messages import Message, ToolCall
from gptcompact.text import encodable

NO_RESULT = "[The transcript holds no result for this call.]"


@dataclass
class _Step:
    first: Message
    results: dict[str, Message] = field(default_factory=dict)

    def messages(self) -> list[Message]:
        missing = (call.id for call in self.first.calls if call.id not in self.results)
        fillers = (Message("tool", NO_RESULT, call_id=id_, failed=True) for id_ in missing)
        return [self.first, *self.results.values(), *fillers]


def well_formed(messages: Iterable[Message]) -> list[Message]:
    """Put one result behind each call. A result that answers no call becomes material."""
    steps: list[_Step] = []
    waiting: dict[str, deque[tuple[_Step, str]]] = {}
    for message in map(_sound, messages):
        if message.role != "tool":
            steps.append(_Step(_with_distinct_ids(message, len(steps))))
            waiting |= _awaited(message, steps[-1])  # Some servers use an id again in every step.
        elif queue := waiting.get(message.call_id):
            step, call_id = queue.popleft()
            failed = message.failed or message.content == NO_RESULT
            step.results[call_id] = replace(message, call_id=call_id, failed=failed)
        else:
            steps.append(_Step(replace(message, role="user", kind="material", call_id="")))
    return [message for step in steps for message in step.messages()]


def merged_runs(messages: Iterable[Message], role: str) -> list[Message]:
    """Make one message of each run in `role`, for tools that log a reply or a result in pieces."""
    runs: list[list[Message]] = []
    for message in messages:
        last = runs[-1][-1] if runs else None
        if last and last.role == message.role == role and last.call_id == message.call_id:
            runs[-1].append(message)
        else:
            runs.append([message])
    return [run[0] if len(run) == 1 else _join(run) for run in runs]


def _join(run: list[Message]) -> Message:
    return replace(
        run[0],
        content="\n\n".join(message.content for message in run if message.content),
        calls=tuple(call for message in run for call in message.calls),
        images=tuple(image for message in run for image in message.images),
    )


def _sound(message: Message) -> Message:
    calls = tuple(
        ToolCall(encodable(call.id), encodable(call.name) or "tool", encodable(call.arguments))
        for call in message.calls
    )
    content = encodable(message.content)
    if message.role != "assistant":  # Only the assistant can call; from others it is mere text.
        content, calls = content + "".join(f"\n{c.name} {c.arguments}" for c in calls), ()
    images = tuple(map(encodable, message.images))
    call_id = encodable(message.call_id)
    return replace(message, content=content, calls=calls, images=images, call_id=call_id)


def _with_distinct_ids(message: Message, step: int) -> Message:
    ids = {call.id for call in message.calls}
    if len(ids) == len(message.calls) and "" not in ids:
        return message
    calls = (replace(call, id=f"call_{step}_{n}") for n, call in enumerate(message.calls))
    return replace(message, calls=tuple(calls))


def _awaited(original: Message, step: _Step) -> dict[str, deque[tuple[_Step, str]]]:
    awaited: dict[str, deque[tuple[_Step, str]]] = {}
    for before, after in zip(original.calls, step.first.calls, strict=True):
        awaited.setdefault(before.id, deque()).append((step, after.id))
    return awaited
