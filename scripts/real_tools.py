#!/usr/bin/env python3
"""Have a real model call a real tool, through each API of a real server.

    scripts/real_tools.py [--server PATH_TO_LLAMA_SERVER] [--folder FOLDER]

Without --server, the embedded engine serves. The model, SmolLM2-1.7B-Instruct, is fetched (3.4 GB)
and converted (1.8 GB) once. It needs the `local` and `trial` extras, and minutes of CPU.
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from urllib.request import ProxyHandler, build_opener

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gptcompact.config import find_paths
from gptcompact.config.tables import Api
from scripts import trial_model
from tests.support import product

NAME = "SmolLM2-1.7B-Instruct"
WINDOW = 4096
WORD = "marmalade"
PROMPT = 'Call the read tool with the path "./word.txt", and tell me the password in that file.'
# The model was trained to call tools, but its own template has no place for them. This one hides
# them after a result, as so small a model would only repeat its call.
TEMPLATE = """
{%- for message in messages -%}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\\n' -}}
{%- if message.role == 'tool' -%}
{{- 'The tool answered:\\n' + message.content + '\\nNow tell me that in plain words.' -}}
{%- else -%}
{{- message.content or '' -}}
{%- endif -%}
{%- if loop.first and tools and messages[-1].role != 'tool' -%}
{{- '\\n\\nYou can call these tools:\\n<tools>' + tools | tojson + '</tools>\\n' -}}
{{- 'To call one, answer with nothing but this:\\n' -}}
{{- '<tool_call>[{"name": "tool_name", "arguments": {"argument": "value"}}]</tool_call>' -}}
{%- endif -%}
{%- if message.tool_calls -%}
{{- '<tool_call>[' -}}
{%- for call in message.tool_calls -%}
{{- '{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson -}}{{- '}' if loop.last else '}, ' -}}
{%- endfor -%}
{{- ']</tool_call>' -}}
{%- endif -%}
{{- '<|im_end|>\\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\\n' -}}{%- endif -%}
""".strip()


@contextmanager
def served(program, model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [program, "-m", model, "-c", str(WINDOW), "-np", "1", "--port", str(port)]
    root, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as server:
        try:
            while not is_up(root):
                if server.poll() is not None:
                    sys.exit(f"{program} stopped before it had loaded the model.")
                time.sleep(1)
            yield f"{root}/v1"
        finally:
            server.kill()


def is_up(root):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"{root}/health"):
        return True
    return False


def calls_a_tool(label, *flags):
    """The word is only in the file, so the answer can have it only from the tool's result."""
    with TemporaryDirectory() as folder:
        Path(folder, "word.txt").write_text(f"The password is {WORD}.\n")
        flags = (*flags, "--json", "--max-steps", 4, "--max-reply", 100, "-o", "temperature=0")
        environment = os.environ | {"GPTCOMPACT_HOME": str(Path(folder, "home"))}
        done = product.run(
            "chat", *flags, PROMPT, cwd=folder, env=environment, expect=None, timeout=3600
        )
    result = done.events[-1]
    right = done.code == 0 and WORD in result["text"]
    print(f"{'ok   ' if right else 'WRONG'} {label}: {result['text']!r}, {result['usage']}")
    print("" if right else done.of_type("tool_start"), end="", flush=True)
    return right


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--server")
    parser.add_argument("--folder", type=Path, default=find_paths().cache)
    options = parser.parse_args()
    model = options.folder.absolute() / f"{NAME}.gguf"
    if not model.is_file():
        trial_model.build(model, TEMPLATE)
    if not options.server:
        sys.exit(not calls_a_tool("embedded", "-m", f"local/{model}", "--context-window", WINDOW))
    with served(options.server, model) as url:
        results = [calls_a_tool(api, "--base-url", url, "--api", api) for api in get_args(Api)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
