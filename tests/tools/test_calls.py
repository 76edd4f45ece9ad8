"""How the calls of a reply are understood and run."""

from pathlib import Path

import pytest

from gptcompact.events import Refusal
from gptcompact.hooks.written_calls import is_written_call
from gptcompact.messages import ToolCall
from gptcompact.tools.arguments import checked_arguments
from tests.support.product import chat
from tests.support.server import Reply, call
from tests.support.talk import talk

WRITTEN = '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>'


def test_an_unknown_argument_stops_the_call(server):
    Path("a.txt").touch()
    with talk(server, yes=True) as talking:
        result = talking.use("shell", command="rm *.txt", cwd="build")
        assert "no argument cwd" in result.content and Path("a.txt").exists()
        assert talking.use("write", path="x", file_path="y", content="z").failed


@pytest.mark.parametrize("more", [{"additionalProperties": {}}, {"anyOf": [{}]}])
def test_a_schema_may_leave_room_for_other_arguments(more):
    schema = {"type": "object", "properties": {}} | more
    assert checked_arguments(ToolCall("1", "t", '{"a": 1}'), schema) == {"a": 1}


def test_plain_intent_is_followed(server):
    Path("a").write_text("x x")
    with talk(server, yes=True) as talking:
        assert talking.use("Read", file_path="a", limit=1.0).content == "1\tx x"
        talking.use("functions.edit", path="a", old_string="x", newString="[1]", replace_all="True")
        talking.use("TodoWrite", todos='[{"content": "Count", "status": "pending"}]')
        assert talking.session.conversation.state.todos[0].text == "Count"
    assert Path("a").read_text() == "[1] [1]"


def test_a_refusal_stops_the_calls_after_it(server):
    edit = ("write", {"path": "a", "content": "x"})
    server.queue(Reply(calls=[("shell", {"command": "cp a b"}), edit, edit]))
    with talk(server, lambda question: Refusal(), allow=["edit"]) as talking:
        talking.enter("Go.")
        assert not Path("a").exists() and server.requests[-1].text.count("Not run") == 2
        server.queue(Reply(calls=[("read", {"path": "absent"}), edit]))
        talking.enter("A mere failure stops nothing.")
    assert Path("a").exists()


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (f"Let me look.\n{WRITTEN}", True),
        ('```json\n{"name": "read", "arguments": {"path": "a"}}\n```', True),
        ('{"type": "function", "name": "read", "parameters": {}}', True),
        ("<function=read><parameter=path>a</parameter></function>", True),
        ('[TOOL_CALLS]read{"path": "a"}', True),
        (f"Qwen writes it so:\n```\n{WRITTEN}\n```", False),
        ("The `<tool_call>` tag tells a server to read on.", False),
        ('{"name": "Ada", "arguments": []}', False),
    ],
)
def test_a_call_written_as_text_is_told_from_an_answer(text, written):
    assert is_written_call(text, ["read", "shell"]) == written


def test_a_call_written_as_text_is_tried_again(server):
    server.queue(WRITTEN, "The answer.")
    assert chat(server, "go").out == "The answer.\n"
    assert "as text" in server.requests[-1].messages[-1]["content"]
    server.respond = lambda request: WRITTEN
    done = chat(server, "go", expect=3)
    assert "as text 3 times" in done.err and not done.out
    assert "Retrying: The model wrote" in done.err


def test_a_call_is_labelled_by_its_first_text_or_else_its_first_number(server):
    server.queue(call("job", stop=True, id=7), call("shell", timeout=5, command="ls"))
    assert {"> job 7", "> shell ls"} <= set(chat(server, "go").err.splitlines())


def test_complete_can_report_failure(server):
    server.queue(call("complete", summary="There is no compiler.", failed=True))
    done = chat(server, "--until-complete", "go", expect=3)
    assert "There is no compiler." in done.err and not done.out


def test_stdout_holds_the_answer_beside_complete_alone(server):
    complete = ("complete", {"summary": "Done."})
    server.queue(
        call("todo", items=["Count"]), Reply("It is 42.", [complete]), Reply(calls=[complete])
    )
    assert chat(server, "go").out == "It is 42.\n"
    server.queue(
        Reply("It is 41.", [complete]), Reply(calls=[("write", {"path": "a", "content": ""})])
    )
    server.queue(Reply("It is 42.", [complete]))
    assert chat(server, "-y", "--verify", "test -e a", "go").out == "It is 42.\n"


def test_open_todos_are_recalled_once_and_then_closed(server):
    items = ["Count", {"text": "Later", "status": "paused"}]
    server.queue(call("todo", items=items), *[call("complete", summary="Done.")] * 2)
    with talk(server) as talking:
        talking.enter("Go.")
        assert [t.status for t in talking.session.conversation.state.todos] == [
            "completed",
            "paused",
        ]
    reminder = server.requests[2].messages[-1]["content"]
    assert "Count" in reminder and "Later" not in reminder and len(server.requests) == 3
