"""The pure part of compaction: a context and a plan in, a smaller context out.

`build.py` has the stages in order, and `tuning.py` the shares and weights.

The patterns here take a tenth of the start-up time to compile, and a short chat needs none of them.
So other packages write `record.rebuild`, which loads its module on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gptcompact.record.build import Rebuilt as Rebuilt
    from gptcompact.record.build import rebuild as rebuild
    from gptcompact.record.context import record_of as record_of
    from gptcompact.record.format import render as render
    from gptcompact.record.notes.ask import Instruction as Instruction
    from gptcompact.record.notes.ask import focus_wish as focus_wish
    from gptcompact.record.notes.ask import instruction_for as instruction_for
    from gptcompact.record.notes.check import without_rules as without_rules
    from gptcompact.record.output import shorten as shorten
    from gptcompact.record.task import task_size as task_size
    from gptcompact.record.thin import thinned_steps as thinned_steps
else:
    _HOMES = {
        "Rebuilt": "build",
        "rebuild": "build",
        "record_of": "context",
        "render": "format",
        "Instruction": "notes.ask",
        "focus_wish": "notes.ask",
        "instruction_for": "notes.ask",
        "without_rules": "notes.check",
        "shorten": "output",
        "task_size": "task",
        "thinned_steps": "thin",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
