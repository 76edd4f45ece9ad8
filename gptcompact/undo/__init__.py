"""What each turn did to the user's files, so that `/diff` can show it and `/undo` reverse it."""

from gptcompact.undo.tracking import changes_since, changing, end_turn, watching

__all__ = ["changes_since", "changing", "end_turn", "watching"]
