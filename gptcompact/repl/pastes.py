"""A long paste stands in the prompt as a short label, so that editing stays quick."""

import re

from gptcompact.commands.dispatch import UserInput
from gptcompact.repl.history import LONGEST_ENTRY
from gptcompact.text import plural

_LABEL = re.compile(r"\[paste \d+: [\d,]+ lines?, [\d,]+ characters\]")


class Pastes:
    """The pastes of this run."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._with_mentions: list[str] = []

    def pasted(self, text: str) -> str:
        """Note a paste. Returns what stands for it in the prompt."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "@" in text and "\n" in text.strip():
            self._with_mentions.append(text)
        return self.folded(text)

    def as_input(self, line: str) -> UserInput:
        text = self.unfolded(line)
        return UserInput(text, typed=self._typed_part(text))

    def _typed_part(self, text: str) -> str:
        """Without pastes of several lines, nor the lines that are left of one after an edit."""
        for paste in self._with_mentions:
            text = text.replace(paste, "\n")
        pasted = {line for paste in self._with_mentions for line in paste.split("\n")}
        lines = text.split("\n")
        return "\n".join(line for line in lines if len(lines) == 1 or line not in pasted)

    def folded(self, text: str) -> str:
        if len(text) <= LONGEST_ENTRY:
            return text
        lines = plural(text.count("\n", 0, -1) + 1, "line")
        label = f"[paste {len(self._texts) + 1}: {lines}, {len(text):,} characters]"
        self._texts[label] = text
        return label

    def unfolded(self, text: str) -> str:
        return _LABEL.sub(lambda label: self._texts.get(label[0], label[0]), text)
