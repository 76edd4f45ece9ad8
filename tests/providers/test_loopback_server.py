"""A check of the test server itself."""

import json

import openai
import pytest

from tests.support.server import Reply, Server, call

USER = {"role": "user", "content": "Hi"}
SAID = {"role": "assistant", "content": "Hi"}
MADE = {"id": "a", "type": "function", "function": {"name": "shell", "arguments": "{}"}}
CALLING = {"role": "assistant", "tool_calls": [MADE]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [USER, USER],
        [SAID, USER],
        [USER, SAID],
        [USER, {"role": "system", "content": "Late"}],
        [USER, {"role": "assistant", "content": ""}, USER],
        [USER, CALLING, USER],
        [USER, SAID, RESULT],
        [USER, CALLING, RESULT, USER],
        [USER, CALLING, RESULT, CALLING, RESULT],
    ],
)
def test_the_server_refuses_what_a_strict_provider_would(messages):
    tools = [{"type": "function", "function": {"name": "shell"}}]
    with Server() as server, openai.OpenAI(base_url=server.url, api_key="none") as client:
        with pytest.raises(openai.BadRequestError):
            client.chat.completions.create(model="m", messages=messages, tools=tools)
        assert server.violations


def test_the_server_satisfies_the_sdks_own_readers():
    with Server() as server, openai.OpenAI(base_url=server.url, api_key="none") as client:
        server.queue("Whole.", call("shell", command="ls"), "Whole.", Reply("Streamed."))
        whole = client.chat.completions.create(model="m", messages=[USER])
        assert whole.choices[0].message.content == "Whole."
        with client.chat.completions.stream(model="m", messages=[USER]) as stream:
            made = stream.get_final_completion().choices[0].message.tool_calls[0]
        assert json.loads(made.function.arguments) == {"command": "ls"}
        assert client.responses.create(model="m", input="Hi").output_text == "Whole."
        with client.responses.stream(model="m", input="Hi") as stream:
            assert stream.get_final_response().output_text == "Streamed."
