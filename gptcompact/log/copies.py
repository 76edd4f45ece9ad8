"""Copies of stored conversations: forks, and those of a run that saves nothing."""

from dataclasses import replace

from gptcompact.log.conversation import Conversation
from gptcompact.log.folder import Folder, MemoryFolder, copy_files
from gptcompact.log.store import Store

_STEM_CHARS = 50  # So that a fork's name stays within the limit on names.


def forked_copy(store: Store, source: Folder, origin: str, name: str, save: bool) -> Conversation:
    """A copy that has its own files, and knows where it came from."""
    if save:
        conversation = store.save(
            source, name, stem=f"{origin[:_STEM_CHARS]}-fork" if origin else "chat"
        )
    else:
        conversation = Conversation(name, copy_files(source, MemoryFolder()))
    conversation.fork("fork", conversation.messages, replace(conversation.state, origin=origin))
    return conversation


def open_stored(store: Store, name: str, save: bool) -> Conversation:
    """A run that saves nothing gets a copy in memory."""
    return (
        store.open(name)
        if save
        else Conversation(name, copy_files(store.folder(name), MemoryFolder()))
    )
