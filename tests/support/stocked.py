"""Stored conversations with their index."""

from gptcompact.log.conversation import Conversation
from gptcompact.log.records import State
from gptcompact.log.store import Store
from gptcompact.messages import Message
from gptcompact.search.index import Index


class Library:
    def __init__(self, home):
        self.store, self.path, self.warnings = Store(home), home / "index.sqlite", []
        self.index = Index(self.path, self.warnings.append)

    def save(self, name, *texts):
        draft = Conversation.start([Message("user", text) for text in texts], State())
        conversation = self.store.save(draft.folder, name)
        conversation.close()
        return conversation

    def find(self, query, *names):
        sources = {name: self.store.folder(name) for name in names or self.store.names()}
        return sorted((hit.conversation, hit.text) for hit in self.index.search(query, sources))

    def stored(self):
        return b"".join(file.read_bytes() for file in self.path.parent.glob("index*"))
