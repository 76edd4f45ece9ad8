"""Convert a document in a process of its own.

The parsers are native code. There, a file that crashes one or keeps it busy costs only that file,
and Ctrl-C ends it at once.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Literal

from gptcompact.errors import Failure, LimitReached

MOST_SECONDS = 120
_DAMAGED = "is damaged, or too complex to read. Open it in its own program and save it again."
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

    try:
        text, kind = {"pdf": pdf.read, "office": office.read}[kind](sys.stdin.buffer.read())
    except Failure as failure:
        print(json.dumps({"problem": str(failure), "limit": isinstance(failure, LimitReached)}))
    else:
        print(json.dumps({"text": text, "kind": kind}))
