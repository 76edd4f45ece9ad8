"""What a compaction kept, in numbers for the user."""

from dataclasses import dataclass

from gptcompact.entries import Record
from gptcompact.messages import Message
from gptcompact.record.context import SortedContext
from gptcompact.record.format import MARKS
from gptcompact.record.plan import Plan
from gptcompact.text import plural


@dataclass(frozen=True, slots=True)
class Report:
    """What became of the messages in a compaction."""

    kept: int  # Messages that stay as they were.
    shortened: int  # Messages that stay in a shorter form, here or in the record.
    archived: int  # Messages that the record stands for.
    held: dict[str, int]  # What the record holds, by its name.

    def describe(self, fate: str = "Archived") -> str:
        counts = {"recent message": self.kept} | self.held
        whole = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
        ending = f"; shortened {self.shortened:,}." if self.shortened else "."
        return f"Kept {whole or 'nothing'}. {fate} {plural(self.archived, 'message')}{ending}"


def report_of(context: SortedContext, tail: list[Message], record: Record, plan: Plan) -> Report:
    before = context.messages
    same = sum(old is new for old, new in zip(reversed(before), reversed(tail), strict=False))
    cut = [said.is_cut for said in record.dialogue if said.role == "user"]
    return Report(
        kept=same,
        shortened=len(tail) - same + cut.count(True),
        archived=len(before) + len(context.instructions) - len(tail),
        held={
            "rule": len(record.rules),
            "chapter": sum(bool(chapter.text) for chapter in record.chapters),
            "earlier prompt": cut.count(False),
            "pin": len(record.pins),
            "todo": sum(todo.is_open for todo in plan.todos),
            "quoted line": sum(line not in MARKS for e in record.excerpts for line in e.lines),
        },
    )
