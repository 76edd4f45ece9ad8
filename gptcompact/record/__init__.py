"""The pure part of compaction: a context and a plan in, a smaller context out.

build.py     The stages, in order. Start here.
context.py   Sorts the messages; read_back.py recovers a record from its text.
recent.py    The newest steps, which stay; squeeze.py cuts them to fit.
past.py      Joins the model's notes (notes/) to the earlier record.
task.py      The prompt that is being worked on, and what came with it.
share.py     Shares the room among the notes, the dialogue/ and the evidence/.
format.py    The record as text.
tuning.py    The shares and weights.

The patterns here take a tenth of the start-up time to compile, and a short chat needs none of them.
So other packages import these modules inside the functions that use them.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gptcompact.messages import Message
from gptcompact.tokens import Count

if TYPE_CHECKING:
    from gptcompact.record.build import Rebuilt
    from gptcompact.record.plan import Plan


def rebuild(messages: Sequence[Message], plan: "Plan", count: Count) -> "Rebuilt":
    """The system message, a record and the newest steps, within the plan's budget."""
    from gptcompact.record.build import run_stages

    return run_stages(messages, plan, count)
