"""The chapters of a record as a text to search and to read."""

from gptcompact.entries import Chapter, Record


def new_chapters(record: Record) -> list[Chapter]:
    """Those that were written for this record. Later records hold only copies."""
    return [chapter for chapter in record.chapters if chapter.id == record.id and chapter.text]


def chapters_text(record: Record) -> str:
    return "\n".join(chapter.text for chapter in new_chapters(record))
