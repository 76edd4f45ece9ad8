"""An imported transcript is stored without the keys that stand in it."""

import json
from pathlib import Path

from tests.support.product import logs, run


def test_a_key_in_the_command_of_another_agent_is_not_stored(home, monkeypatch):
    key = "sk-A1b2C3d4E5f6G7h8I9j0"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    ran = {"role": "bashExecution", "command": f"deploy --key {key}", "output": "ok", "exitCode": 0}
    rows = [{"type": "session", "cwd": "/"}, {"type": "message", "id": "a", "message": ran}]
    Path("pi.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("import", "pi.jsonl", "--name", "c")
    stored = logs(home)[0].read_text()
    assert "deploy --key [redacted]" in stored and key not in stored
