"""What a process may be doing when it is killed.

Each phase is a generator. It sets the process to work, and yields the event that would end the
phase. Then comes the kill, and it is told whether that event was seen. The rest of it checks
what is special to the phase, and returns True if the kill came before the phase had begun.
"""

from scripts.kills.victim import OUTPUT_LINES
from tests.support.product import prose
from tests.support.server import Reply, call

CUT_SHORT = "the turn was cut short"


def streaming(victim):
    reply = Reply(prose(next(victim.numbers), 300), piece=100, gap=0.001)
    victim.ask("Talk.", reply, until="text_delta")
    yield "reply"


def tools(victim):
    """Every command leaves its own number in a file, to show a second run."""
    commands = (f"echo {next(victim.numbers)} >> ran; seq {OUTPUT_LINES}" for _ in range(3))
    calls = [("shell", {"command": command}) for command in commands]
    victim.ask("Work.", Reply(calls=calls), until="tool_start")
    yield "step_start"


def jobs(victim):
    command = f"echo {next(victim.numbers)} >> ran; sleep 120"
    calls = [
        ("shell", {"command": command, "background": True}),
        ("shell", {"command": "sleep 120 &"}),
        ("job", {"id": 1}),
    ]
    victim.ask("Start jobs.", Reply(calls=calls), until="tool_start")
    yield "step_start"


def mcp(victim):
    """The first call starts a server that has a child, and ignores the end of its input."""
    texts = (str(next(victim.numbers)) for _ in range(20))
    calls = [call("mcp_call", tool="toy/echo", arguments={"text": text}) for text in texts]
    if next(victim.numbers) % 2:  # Or nearly every kill would land in the server's start.
        victim.converse("Start the server.", calls.pop())
    victim.ask("Call the server.", *calls, until="tool_start")
    yield "turn_end"


def notes(victim):
    """From the request for the notes to the new log."""
    victim.converse(prose(next(victim.numbers), 600))
    victim.run.send("/compact resume", until=["progress", "compaction", "notice"])
    yield "compaction" if victim.run.events[-1]["type"] == "progress" else None


def fork(victim):
    victim.converse(prose(next(victim.numbers), 600))
    name, folders = f"f{next(victim.numbers)}", set(victim.store.root.iterdir())
    victim.run.send(f"/fork {name}")
    is_late = yield "notice"
    if is_late or victim.store.exists(name):  # A copy that exists must be whole.
        victim.check()
        victim.name = name
    return set(victim.store.root.iterdir()) == folders


def files(victim):
    before = victim.files()
    victim.ask("Change files.", _changes(victim), until="tool_start")
    yield "turn_end"
    _take_back(victim, before)


def undo(victim):
    before = victim.files()
    victim.converse("Change files.", _changes(victim))
    victim.run.send("/status", until=["output"])  # The turn's last hooks have run.
    after = victim.files()
    victim.run.send("/undo --files")
    yield "notice"
    is_early = victim.files() == after
    if sum(message.is_prompt for message in victim.history()) == len(victim.prompts):
        _take_back(victim, before)
    else:
        victim.forget_last_turn()
    assert victim.files() == before, "an undo was left half done"
    return is_early


def _changes(victim):
    number = next(victim.numbers)
    return Reply(
        calls=[
            ("edit", {"path": "small.txt", "old": "one", "new": f"one {number}"}),
            ("edit", {"path": "large.txt", "old": "top\n", "new": ""}),
            ("write", {"path": "new.txt", "content": f"{number}\n"}),
            ("shell", {"command": f"echo {number} >> log.txt"}),
        ]
    )


def _take_back(victim, before):
    """Only what a command changed may stay, and only if the user is told so."""
    victim.check()
    victim.start()
    victim.run.send("/undo --files", until=["notice"])
    told, now = victim.run.events[-1]["text"], victim.files()
    victim.run.kill()
    victim.forget_last_turn()
    wrong = {name for name in {*before, *now} if before.get(name) != now.get(name)}
    assert wrong <= ({"log.txt"} if CUT_SHORT in told else set()), f"{wrong} stay: {told}"


PHASES = {f.__name__: f for f in (streaming, tools, jobs, mcp, notes, fork, files, undo)}
