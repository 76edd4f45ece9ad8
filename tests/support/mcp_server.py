"""A small MCP server that needs no SDK, so it starts at once and can misbehave on request.

Run as a program it speaks stdio. Its arguments are its quirks; see `answer` and `main`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MODERN = "2026-07-28"
PAGE = 4
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    {
        "name": "echo",
        "description": "Repeat a text.",
        "inputSchema": TEXT,
        "annotations": {"readOnlyHint": True, "destructiveHint": False},
    },
    {"name": "reply", "description": "Send the given result.", "inputSchema": {"type": "object"}},
    {"name": "environment", "description": "Show variables.", "inputSchema": {"type": "object"}},
    {"name": "hang", "description": "Never answer.", "inputSchema": {"type": "object"}},
    {"name": "crash", "description": "Exit at once.", "inputSchema": {"type": "object"}},
    {"name": "refuse", "description": "Send an error.", "inputSchema": {"type": "object"}},
    {"name": "odd name/é!" + "x" * 70, "inputSchema": {"type": "array", "required": True}},
    {"name": "bare", "description": 7, "outputSchema": "none"},
    {"description": "It has no name."},
    {"name": "getWeatherForecast", "description": "On the last page.", "inputSchema": TEXT},
]


def answer(request, quirks=()):
    """The fields of the response, or None for silence."""
    method, params = request["method"], request.get("params") or {}
    modern = "modern" in quirks
    extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if modern else {}
    if "id" not in request or "mute" in quirks:
        return None
    if method == "initialize" and not modern:
        result = {"protocolVersion": "2024-11-05", "serverInfo": {"name": "toy", "version": "1"}}
        return {"result": result | {"capabilities": {"tools": {}}, "instructions": "Be gentle."}}
    if method == "server/discover" and modern:
        return {"result": extra | {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}}
    if method == "tools/list":
        end = int(params.get("cursor", 0)) + PAGE
        more = {"nextCursor": str(end)} if end < len(TOOLS) else {}
        return {"result": extra | {"tools": TOOLS[end - PAGE : end]} | more}
    if method == "tools/call":
        return _call(params["name"], params.get("arguments", {}), extra)
    if not modern:
        sys.exit(f"Old servers crash on {method}.")
    return {"error": {"code": -32601, "message": "Method not found"}}


def _call(name, arguments, extra):
    if name == "hang":
        return None
    if name == "crash":
        sys.exit("The disk is on fire.")
    if name == "refuse":
        return {"error": {"code": -32602, "message": "Not on a Tuesday."}}
    if name == "reply":
        return {"result": extra | arguments}
    text = json.dumps(dict(os.environ)) if name == "environment" else arguments.get("text", name)
    return {"result": extra | {"content": [{"type": "text", "text": text * arguments.get("n", 1)}]}}


def main(quirks):
    """Each process leaves its id in `pids`, and each message that it gets in `heard`."""
    pids = [os.getpid()]
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "parent" in quirks:
        pids.append(subprocess.Popen(["sleep", "120"]).pid)
    if "banner" in quirks:
        print("Welcome to the toy server!", flush=True)
    _note("pids", " ".join(map(str, pids)))
    for line in sys.stdin:
        _note("heard", line.strip())
        request = json.loads(line)
        if response := answer(request, quirks):
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | response), flush=True)
    if "stubborn" in quirks:
        time.sleep(120)


def _note(name, line):
    with Path(name).open("a") as file:
        print(line, file=file)


if __name__ == "__main__":
    main(sys.argv[1:])
