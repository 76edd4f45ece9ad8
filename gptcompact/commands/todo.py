"""`/todo`: show or clear the model's task list."""

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.session import Session
from gptcompact.tools.progress import show_todos


def _todo(session: Session, rest: str) -> Output | Notice:
    if rest.lower() == "clear":
        session.conversation.update(todos=())
        session.tell("[The user cleared the todo list.]", "hint")
        return Notice("The todo list is empty.")
    if rest:
        raise UsageFailure("Usage: /todo [clear]")
    todos = session.conversation.state.todos
    data = {"todos": [{"text": item.text, "status": item.status} for item in todos]}
    return Output(show_todos(todos) or "There are no todos.", data)


TODO_COMMAND = Command(
    "/todo",
    "[clear]",
    "Show or clear the model's task list",
    _todo,
    most_words=1,
    complete=lambda _: ["clear"],
)
