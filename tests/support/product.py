"""Drive the product as its users do."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-m", "gptcompact"]


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]


def run(*arguments, stdin="", expect=0, timeout=120, **options):
    """Run it with no terminal. No run may end in a traceback or a broken hook of ours."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    ended = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=data,
        capture_output=True,
        timeout=timeout,
        start_new_session=True,
        **options,
    )
    done = Done(ended.returncode, ended.stdout.decode(), ended.stderr.decode())
    assert "Traceback" not in done.err, done.err
    assert "The hook " not in done.err + done.out or "plugin" in done.err, done.err
    assert expect is None or done.code == expect, done.err
    return done


def chat_arguments(server, *arguments):
    return ["chat", "--base-url", server.url, "-m", server.model, *map(str, arguments)]


def chat(server, *arguments, **options):
    return run(*chat_arguments(server, *arguments), **options)


def script(server, lines, *arguments, name="c", **options):
    text = "\n".join(lines) + "\n"
    return chat(server, "--name", name, "--script", "-", *arguments, stdin=text, **options)


def start(server, *arguments, **options):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE) | {"stdin": subprocess.DEVNULL}
    command = [*COMMAND, *chat_arguments(server, *arguments)]
    return subprocess.Popen(command, text=True, start_new_session=True, **(pipes | options))


def exported(name="c", *arguments):
    return json.loads(run("export", name, "--format", "json", *arguments).out)


def logs(home, name="c"):
    return sorted(Path(home, "conversations", name).glob("*.jsonl"))


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


def is_summary_request(request):
    last = request.messages[-1]["content"]
    return "Summarise the conversation for whoever continues it" in last


def prose(seed, words):
    """Text that differs with its seed and counts like English."""
    stock = "river stone garden window yellow market winter letter candle forest silver bridge"
    stock = stock.split()
    return " ".join(stock[(seed * 7 + n * n + n // 5) % len(stock)] for n in range(words))
