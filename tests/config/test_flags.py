"""Flags come from the declarations, and reach the settings and the model's choice."""

import json
from pathlib import Path

import click
import pytest

from gptcompact.cli.chat import chat
from gptcompact.config import McpServer, ModelChoice, Settings
from gptcompact.config.declare import declarations
from gptcompact.config.file import load_for_run


def loaded(*arguments, config=""):
    Path("config.toml").write_text(config)
    params = chat.make_context("chat", list(arguments)).params
    given = {name: params.get(name) for name in declarations(Settings)}
    return load_for_run(Path("config.toml"), given, print)


def test_no_flag_changes_nothing():
    assert loaded() == (Settings(), ModelChoice())
    assert loaded(config="memory = true\nsandbox = true")[0] == Settings(memory=True, sandbox=True)


def test_the_models_flags_stay_apart_from_the_files_keys():
    options = ("-o", "temperature=0.2", "-o", "user=a=b", "-o", 'stop=["x"]', "-o", "seed=NaN")
    settings, wanted = loaded(
        "--api=Messages", "--effort=High", "--max-reply=4k", *options, config='effort = "low"'
    )
    assert settings == Settings(effort="low")
    assert wanted == ModelChoice(
        api="messages",
        effort="high",
        max_reply=4000,
        options={"temperature": 0.2, "user": "a=b", "stop": ["x"], "seed": "NaN"},
    )


def test_switches():
    flags = ("--no-save", "--no-tools", "--debug", "--no-sandbox", "--verify", "true")
    assert loaded(*flags, config="sandbox = true")[0] == Settings(
        save=False, tools=False, debug=True, verify="true", until_complete=True
    )


def test_allow_adds_to_the_key():
    settings, _ = loaded("--allow", "edit", "--allow", "mcp:x", config='allow = ["shell:ls"]')
    assert settings.allow == ("shell:ls", "edit", "mcp:x")


def test_mcp_config_as_other_programs_write_it_joins_the_tables():
    servers = {
        "a": {"type": "stdio", "command": "x", "args": ["-p", 80], "env": {"K": "${K}"}},
        "b": {"url": "http://127.0.0.1:1/mcp", "autoApprove": ["all"]},
        "c": {"command": "x", "disabled": True},
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
    tables = '[mcp_servers.a]\ncommand = "old"\n[mcp_servers.Mine]\ncommand = "y"'
    assert loaded("--mcp-config", "mcp.json", config=tables)[0].mcp_servers == {
        "a": McpServer("x", ("-p", "80"), {"K": "${K}"}),
        "b": McpServer(url="http://127.0.0.1:1/mcp"),
        "Mine": McpServer("y"),
    }


def test_a_schema_is_a_file_or_json():
    Path("s.json").write_text('{"type": "array"}')
    assert loaded("--schema", "s.json")[0].schema == {"type": "array"}
    assert loaded("--schema", ' {"type": "array"}')[0].schema == {"type": "array"}


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("-o", "temperature", "KEY=VALUE"),
        ("--max-steps", "0", "above 0"),
        ("--max-cost", "nan", "above 0"),
        ("--verify", " ", "empty"),
        ("--schema", "{type: 1}", "not valid JSON"),
        ("--schema", "missing.json", "No such file"),
        ("--mcp-config", "bare.json", "mcpServers"),
        ("--mcp-config", "empty.json", "a: a server needs either a command or a url"),
    ],
)
def test_a_wrong_value_names_its_flag(flag, value, said):
    Path("bare.json").write_text('{"a": {"command": "x"}}')
    Path("empty.json").write_text('{"mcpServers": {"a": {}}}')
    with pytest.raises(click.BadParameter) as raised:
        loaded(flag, value)
    assert flag in raised.value.format_message() and said in raised.value.format_message()
