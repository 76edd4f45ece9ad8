"""One conversation of a ChatGPT data export: a tree of nodes, read back from the current one."""

import re
from collections.abc import Iterator

from gptcompact.messages import Message
from gptcompact.transcripts.content import absent, free_call, read_role
from gptcompact.transcripts.repair import merged_runs
from gptcompact.transcripts.rows import Row

_REASONING = ("thoughts", "reasoning_recap")
_TEXT_KEYS = ("title", "url", "text", "result", "user_profile", "user_instructions")
_CITATION = re.compile("\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")  # Points at nothing here.


def read(conversation: Row) -> list[Message]:
    nodes = (node.child("message") for node in _branch(conversation))
    messages = [message for node in nodes if node.data for message in _read(node)]
    return merged_runs(messages, "tool")


def updated(conversation: Row) -> float | None:
    moment = conversation.get("update_time")
    return moment if isinstance(moment, int | float) else None


def _branch(conversation: Row) -> list[Row]:
    mapping = conversation.child("mapping")
    key = conversation.text("current_node")
    if key not in mapping.data:
        key = _last_leaf(mapping)
    branch: dict[str, Row] = {}
    while key in mapping.data:
        if key in branch:
            raise conversation.malformed("its 'parent' links lead in a circle")
        branch[key] = mapping.child(key)
        key = branch[key].text("parent")
    if key:
        raise conversation.malformed("a node's 'parent' is not in its 'mapping'")
    return [Row(node.data, f"node {key[:40]!r}") for key, node in reversed(branch.items())]


def _last_leaf(mapping: Row) -> str:
    parents = {mapping.child(key).text("parent") for key in mapping.data}
    return next((key for key in reversed(list(mapping.data)) if key not in parents), "")


def _read(node: Row) -> list[Message]:
    role, content = read_role(node.child("author")), node.child("content")
    text = _CITATION.sub("", "\n".join(filter(None, _texts(content))))
    if _is_reasoning(node) or not (text.strip() or role == "tool"):
        return []
    if role == "assistant" and node.text("recipient") not in ("", "all"):
        # An export has no call ids: a result answers the call before it.
        return [Message(role, calls=(free_call("", node.text("recipient"), text),))]
    hidden = node.child("metadata").get("is_visually_hidden_from_conversation")
    injected = role == "user" and (hidden or content.get("content_type") == "user_editable_context")
    return [Message(role, text, kind="material" if injected else "said")]


def _is_reasoning(node: Row) -> bool:
    # Some models' thoughts are filed as the output of a tool that nobody called.
    timed = node.child("metadata").get("finished_text")
    thought = isinstance(timed, str) and timed.startswith(("Thought", "Reasoned"))
    from_tool = node.child("author").get("role") == "tool"
    return (from_tool and thought) or node.child("content").get("content_type") in _REASONING


def _texts(content: Row) -> Iterator[str]:
    yield from (text for text in map(content.get, _TEXT_KEYS) if isinstance(text, str))
    for part in content.values("parts"):
        if isinstance(part, str):
            yield part
        elif part is not None:
            asset = Row.of(part, content.where)
            name = asset.text("asset_pointer") or asset.text("content_type")
            yield asset.text("text") or absent(name)
