"""The outline of a reply, which is its reasoning data in the Responses and Messages APIs.

It holds the reply's items in order: thoughts whole, each text as its length, and each call as a
stub. The texts and calls come from the message itself, which may have been redacted since.
"""

from gptcompact.messages import Json, ToolCall
from gptcompact.providers.arrange import WireMessage
from gptcompact.providers.loose import count, dig, objects

OutlineItem = tuple[Json, str | ToolCall | None]


def outline_of(reply: WireMessage, key: str, text_type: str, call_type: str) -> list[OutlineItem]:
    """Each item with its text or its call. Empty if there is no outline that fits the reply."""
    outline = objects(dig(reply.reasoning.data, key)) if reply.reasoning else []
    texts = [item for item in outline if item.get("type") == text_type]
    calls = [item for item in outline if item.get("type") == call_type]
    text, lengths = reply.text, sum(count(item.get("length")) or 0 for item in texts)
    if len(calls) != len(reply.calls) or not (text if len(texts) == 1 else lengths == len(text)):
        return []
    filled: list[OutlineItem] = []
    made = iter(reply.calls)
    for item in outline:
        if item.get("type") == text_type:
            length = len(text) if item is texts[-1] else count(item.get("length")) or 0
            filled.append((without("length", item), text[:length]))
            text = text[length:]
        else:
            filled.append((item, next(made) if item.get("type") == call_type else None))
    return filled


def without(name: str, item: Json) -> Json:
    return {key: value for key, value in item.items() if key != name and value is not None}
