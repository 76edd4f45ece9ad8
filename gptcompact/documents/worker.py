"""Convert a document in a process of its own.

The parsers are native code. There, a file that crashes one or keeps it busy costs only that file,
and Ctrl-C ends it at once.
"""

import json
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from gptcompact.errors import Failure, LimitReached

MOST_SECONDS = 120
_MOST_MEMORY = 2 << 30  # One stray cell far down and right makes a small sheet take all there is.
_DAMAGED = "is damaged, or needs too much memory. Save it again, or only the part that matters."
# The path is ours, so that the same code runs there however it was found here.
_START = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as w; w.main(sys.argv[2])"


def converted(kind: Literal["pdf", "office"], data: bytes, name: str) -> tuple[str, str]:
    """The text, and what kind of document it was."""
    # -P: a module in the working directory must not stand in for a library.
    command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2]), kind]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise LimitReached(f"{name} takes over {MOST_SECONDS} s to read. Split it.") from None
    if done.returncode:
        raise Failure(f"{name} {_DAMAGED}")
    answer = json.loads(done.stdout)
    if "problem" in answer:
        raise (LimitReached if answer["limit"] else Failure)(f"{name} {answer['problem']}")
    return answer["text"], answer["kind"]


def main(kind: str) -> None:
    """The other end. A parser's `Failure` is a sentence that lacks the file's name."""
    from gptcompact.documents import office, pdf

    with suppress(ValueError):  # The limit is lower already, or macOS does not take one.
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        text, kind = {"pdf": pdf.read, "office": office.read}[kind](sys.stdin.buffer.read())
    except Failure as failure:
        print(json.dumps({"problem": str(failure), "limit": isinstance(failure, LimitReached)}))
    else:
        print(json.dumps({"text": text, "kind": kind}))
