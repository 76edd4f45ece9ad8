"""A conversation as a Markdown page."""

import re
from collections.abc import Iterable, Iterator

from gptcompact.messages import Message
from gptcompact.text import one_line, printable

_KINDS = {
    "material": "Material",
    "pin": "Pinned",
    "note": "Note to the model",
    "hint": "Hint to the model",
    "record": "Record of earlier messages",
}
_BACKTICKS = re.compile("`+")
_MARKUP = re.compile(r"[\\`*_\[\]<>#&]")
_FENCE = re.compile(r"( *)(`{3,}+(?=[^`]*$)|~{3,}+)(.*)")
# Outside a fence, these could hide the rest of the page or pass for one of its headings.
_UNRULY = re.compile(r"<[!?/A-Za-z]|^[ >]*+#+ +(?:User|Assistant|System|Result)\b")
_CODE_SPAN = re.compile(r"`[^`]++`")
_HEADING_CHARS = 200


def to_markdown(messages: Iterable[Message], title: str) -> str:
    blocks = [f"# {_plain(title) or 'Conversation'}"]
    tools: dict[str, str] = {}
    for message in messages:
        tools |= {call.id: call.name for call in message.calls}
        blocks += [_heading(message, tools), *_body(message)]
    return printable("\n\n".join(blocks)) + "\n"


def _heading(message: Message, tools: dict[str, str]) -> str:
    if message.role == "tool":
        heading = f"### Result of {_plain(tools.get(message.call_id, 'a call'))}"
    else:
        heading = f"## {_KINDS.get(message.kind, message.role.title())}"
    trouble = "failed" if message.role == "tool" else "cut short"
    return " · ".join(filter(None, [heading, message.id, trouble if message.failed else ""]))


def _body(message: Message) -> Iterator[str]:
    text = printable(message.content)
    spoken = message.role == "assistant" or message.is_prompt
    if text.strip():
        yield text.strip("\n") if spoken and _stays_within(text) else _fenced(text)
    for url in message.images:
        yield f"*Image: {_plain(url.partition(';')[0] if url.startswith('data:') else url)}*"
    for call in message.calls:
        yield f"**Call {_plain(call.name)}**"
        yield _fenced(call.arguments, "json")


def _stays_within(text: str) -> bool:
    """Whether the text, read as Markdown, is sure to leave the rest of the page alone."""
    indent = fence = ""
    for line in text.split("\n"):
        found = _FENCE.match(line)
        if not fence:
            if found:
                indent, fence = found[1], found[2]
            elif "```" in line or "~~~" in line or _UNRULY.search(_CODE_SPAN.sub("", line)):
                return False
        elif line.strip(" \t") and not line.startswith(indent):
            return False
        elif found and found[2].startswith(fence) and not found[3].strip(" \t"):
            if found[1] != indent:
                return False
            fence = ""
    return not fence


def _fenced(text: str, language: str = "") -> str:
    longest = max((len(run[0]) for run in _BACKTICKS.finditer(text)), default=0)
    fence = "`" * max(3, longest + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text, _HEADING_CHARS))
