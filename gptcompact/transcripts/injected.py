"""Tell the user's own words from what another tool wrote in the user's name."""

import re

from gptcompact.messages import Message
from gptcompact.transcripts.content import Content

_TAGS = (
    "system-reminder|local-command-stdout|local-command-stderr|local-command-caveat|bash-stdout|"
    "bash-stderr|ide_opened_file|ide_selection|ide_diagnostics|task-notification|"
    "user-prompt-submit-hook|environment_context|user_instructions|INSTRUCTIONS|turn_aborted|"
    "user_shell_command|user_action|subagent_notification|skill"
)
# Codex heads the project's instructions with a line of its own. pi names a file or a skill.
_OPENING = re.compile(
    rf"\s*+(?:# AGENTS\.md instructions[^\n]*+\s*+)?"
    rf'<(?:({_TAGS})|(file|skill) name="[^>\n]*+)>'
)
_CLOSING = re.compile(rf"</({_TAGS})>\Z")
_LONGEST_TAG = 32


def is_injected(text: str) -> bool:
    end = _leading_end(text)
    return end > 0 and not text[end:].strip()


def user_messages(content: Content) -> list[Message]:
    """Whatever was injected, as material, and then what the user said."""
    pieces = [_split(text) for text in content.texts]
    injected = "\n".join(block for before, _, after in pieces for block in (before, after) if block)
    said = "\n".join(words for _, words, _ in pieces if words.strip())
    messages = [
        Message("user", injected, kind="material"),
        Message("user", said, images=tuple(content.images)),
    ]
    return [message for message in messages if message.content or message.images]


def _split(text: str) -> tuple[str, str, str]:
    """Tools add blocks before and after the user's text. One within it is the user's quotation."""
    start = _leading_end(text)
    end = _trailing_start(text, start)
    if (start, end) == (0, len(text)):
        return "", text, ""
    return text[:start].strip(), text[start:end].strip(), text[end:].strip()


def _leading_end(text: str) -> int:
    end = 0
    while opening := _OPENING.match(text, end):
        closing = f"</{opening[1] or opening[2]}>"
        at = text.find(closing, opening.end())
        if at < 0:
            break
        end = at + len(closing)
    return end


def _trailing_start(text: str, floor: int) -> int:
    start = len(text)
    while True:
        end = start
        while end > floor and text[end - 1].isspace():
            end -= 1
        closing = _CLOSING.search(text, max(floor, end - _LONGEST_TAG), end)
        at = text.rfind(f"\n<{closing[1]}>", floor, end) if closing else -1
        if at < 0:
            return start
        start = at
