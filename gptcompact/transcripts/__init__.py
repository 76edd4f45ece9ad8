"""Conversations as other tools store them, in and out. docs/transcripts.md lists the formats."""

from gptcompact.transcripts.archives import MAX_BYTES
from gptcompact.transcripts.formats import Transcript, read_transcript, read_transcripts
from gptcompact.transcripts.markdown import to_markdown
from gptcompact.transcripts.openai_messages import from_openai, to_openai, with_originals
from gptcompact.transcripts.rows import MAX_DEPTH

__all__ = [
    "MAX_BYTES",
    "MAX_DEPTH",
    "Transcript",
    "from_openai",
    "read_transcript",
    "read_transcripts",
    "to_markdown",
    "to_openai",
    "with_originals",
]
