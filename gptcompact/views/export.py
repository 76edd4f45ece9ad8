"""A conversation's history as Markdown or as OpenAI messages."""

import json
from dataclasses import replace

from gptcompact.log import reader
from gptcompact.log.folder import Folder
from gptcompact.text import printable_json


def exported(name: str, folder: Folder, form: str, *, context: bool = False) -> str:
    from gptcompact.transcripts import to_markdown, to_openai

    log = reader.read_newest(folder)
    messages = log.messages
    if not context:
        whole = (reader.whole(folder, message) for message in reader.history(folder, log.state))
        messages = [*(m for m in log.messages[:1] if m.content), *whole]
    # An import pins whatever is marked so, and must not bring back what was unpinned.
    messages = [
        replace(m, kind="said") if m.kind == "pin" and m.content not in log.state.pins else m
        for m in messages
    ]
    if form == "json":
        return printable_json(json.dumps(to_openai(messages), ensure_ascii=False, indent=1))
    return to_markdown(messages, name)
