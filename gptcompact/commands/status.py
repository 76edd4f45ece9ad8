"""`/status`: what fills the window, and the cost."""

from gptcompact.commands.registry import Command
from gptcompact.events import Output
from gptcompact.session import Session
from gptcompact.session.meter import measure
from gptcompact.views.status import show_status, status_data


def _status(session: Session, rest: str) -> Output:
    session.settle()
    conversation = session.conversation
    data = status_data(
        conversation.name,
        conversation.log_path,
        conversation.log,
        measure(session),
        session.settings,
    )
    return Output(show_status(data), data)


STATUS = Command(
    "/status", "", "Show what fills the window, and the cost", _status, most_words=0, piped=True
)
