"""A model's notes for `gptcompact compact`, which has no session."""

from collections.abc import Sequence
from typing import Any

from gptcompact.batch import plain
from gptcompact.batch.streams import say
from gptcompact.compaction.asking import Assignment, take_notes
from gptcompact.compaction.standalone import NoteTaker
from gptcompact.config import ModelChoice, find_paths
from gptcompact.config.file import load_for_run
from gptcompact.errors import Failure
from gptcompact.messages import Message
from gptcompact.providers import connect, key_names
from gptcompact.record.notes.ask import Instruction
from gptcompact.record.notes.parse import Notes
from gptcompact.secrets import Keys
from gptcompact.session.choice import choose_model
from gptcompact.tokens import Count


def note_taker(flags: dict[str, Any], strategy: str) -> NoteTaker:
    def write(messages: Sequence[Message], instruction: Instruction, count: Count) -> Notes | None:
        paths, emit = find_paths(), plain.Plain().emit
        settings, wanted = load_for_run(paths.config_file, flags, say)
        choice = choose_model(wanted, ModelChoice(), settings)
        messages = list(map(Keys(key_names(settings)).scrub, messages))
        model = connect(choice, settings, paths, emit, plain.refuse)
        try:
            window = min(model.limits(emit).input, settings.context_ceiling)
            work = Assignment(messages, instruction, count, window, settings.max_parts)
            return take_notes(
                work,
                lambda request: model.ask(request, lambda event: None),
                lambda part, total: say(f"Summarising part {part} of {total}"),
            )
        except Failure as error:
            if strategy == "resume":
                raise Failure(
                    f"The summary failed: {error} `--strategy rules` needs no model."
                ) from None
            say(f"compact: the summary failed: {str(error).rstrip('.')}. Rules stand in for it.")
            return None

    return write
