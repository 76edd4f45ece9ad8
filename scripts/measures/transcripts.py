"""Transcripts as the measures read them."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gptcompact.config import find_paths
from gptcompact.errors import Failure
from gptcompact.messages import Json, Message, ToolCall, steps
from gptcompact.tokens import Count, Tokenizer, estimate, size
from gptcompact.transcripts import read_transcript, to_openai
from gptcompact.transcripts.arguments import loads

HEAD_SHARE = 0.8


def exact_count() -> Count:
    count = Tokenizer(find_paths().cache, may_fetch=True).counter(wait=True)
    if count is estimate:
        raise Failure(
            "tiktoken's vocabulary could not be fetched. Set TIKTOKEN_CACHE_DIR to a copy."
        )
    return count


def load_all(paths: Sequence[Path]) -> list[list[Message]]:
    if not (transcripts := list(filter(None, map(load, files_in(paths))))):
        raise Failure("No transcript could be read.")
    return transcripts


def plain(items: Sequence[Json]) -> list[Message]:
    """Messages exactly as given. The importer would mend them, and hide what is malformed."""
    return [
        Message(
            item["role"], text_of(item.get("content")), calls_of(item), item.get("tool_call_id", "")
        )
        for item in items
    ]


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def calls_of(item: Json) -> tuple[ToolCall, ...]:
    calls = item.get("tool_calls") or []
    return tuple(
        ToolCall(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in calls
    )


def load(path: Path) -> list[Message]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    try:
        transcript = read_transcript(data)
    except Failure as failure:
        print(f"measure: skipped {path}: {failure}", file=sys.stderr)  # Folders hold other JSON.
        return []
    items = loads(data.decode("utf-8-sig", "replace"))
    is_openai = isinstance(items, list) and all("role" in item for item in items)
    return plain(items if is_openai else to_openai(transcript.messages))


def files_in(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        found = sorted(path.rglob("*")) if path.is_dir() else []
        yield from [p for p in found if p.suffix.lower() in (".json", ".jsonl", ".gz")] or [path]


def clip(message: Message, chars: int) -> Message:
    text = message.content
    short = f"{text[: chars // 2]}\n[...]\n{text[-chars // 2 :]}"
    return message if len(text) <= chars else replace(message, content=short)


def keep_tail(messages: list[Message], budget: int, *, chars: int, count: Count) -> list[Message]:
    """The first message and the newest steps that fit, with long results cut in the middle."""
    fits = size(messages[:1], count) <= budget * HEAD_SHARE
    head, tail = [messages[0] if fits else clip(messages[0], budget)], []
    room = budget - size(head, count)
    for step in reversed(steps(messages[1:])):
        clipped = [clip(m, chars) if m.role == "tool" else m for m in step]
        if (room := room - size(clipped, count)) < 0:
            break
        tail = clipped + tail
    return head + tail
