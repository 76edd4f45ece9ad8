"""Skills and saved prompts: where they are and what they say. See docs/skills.md."""

from gptcompact.skills.library import Library, SavedText, find_library

__all__ = ["Library", "SavedText", "find_library"]
