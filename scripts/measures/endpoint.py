"""A model behind any OpenAI-compatible endpoint, as a function from messages to text."""

import argparse
import json
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from openai import OpenAI

from gptcompact.messages import Json

Ask = Callable[[list[Json]], str]
_TIMEOUT_SECONDS = 3_600


def add_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    parser.add_argument("-m", "--model", required=required, help="the key is OPENAI_API_KEY")
    parser.add_argument("--base-url", help="any OpenAI-compatible server")
    parser.add_argument("--replies", type=Path, help="keep replies here, and never pay twice")
    parser.add_argument("--parallel", type=int, default=4, help="transcripts or cuts at once (4)")


def asker(options: argparse.Namespace) -> Ask:
    key = os.environ.get("OPENAI_API_KEY") or "none"
    client = OpenAI(base_url=options.base_url, api_key=key, timeout=_TIMEOUT_SECONDS)

    def ask(messages: list[Json]) -> str:
        name = sha256(json.dumps([options.model, messages]).encode()).hexdigest()[:16]
        kept = options.replies and options.replies / f"{name}.txt"
        if kept and kept.exists():
            return kept.read_text()
        reply = client.chat.completions.create(model=options.model, messages=messages)
        text = reply.choices[0].message.content or ""
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(text)
        return text

    return ask
