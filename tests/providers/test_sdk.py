"""The quick import of the SDK leaves all of it usable, for plugins."""

import subprocess
import sys

PROGRAM = """
import sys
from gptcompact.providers.model import import_transport
from gptcompact.providers.sdk import defer_types

defer_types()
import_transport()
assert not {"openai.types.batch", "openai.lib._parsing"} & sys.modules.keys()

import openai
from openai.lib import type_to_response_format_param
from openai.types import Batch, ChatModel
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import *

client = openai.OpenAI(api_key="none")
assert client.chat.completions.create and client.responses.create and client.batches.list
assert client.chat.completions.parse and openai.pydantic_function_tool and openai.AzureOpenAI
print(Batch.__name__, ChatCompletion.__name__, Response.__name__, openai.types.Model.__name__)
"""


def test_types_load_when_they_are_asked_for():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed == "Batch ChatCompletion Response Model\n"
