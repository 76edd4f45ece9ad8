"""The `shell` and `job` tools."""

from contextlib import nullcontext

from gptcompact.events import Question
from gptcompact.running.jobs import stop_jobs
from gptcompact.session.permissions import rules_in_force
from gptcompact.tools.execute import CommandRun, environment_of, execute
from gptcompact.tools.registry import BOOLEAN, INTEGER, STRING, Result, Tool, ToolUse, spec
from gptcompact.undo import watching


def _shell(use: ToolUse) -> Result:
    session, arguments = use.session, use.arguments
    command = arguments["command"]
    seconds = max(arguments.get("timeout", 0), 0)
    background = arguments.get("background", False)
    with nullcontext() if _approve(use, command) else watching(session):
        return execute(session, command, seconds=seconds, background=background).result


def _approve(use: ToolUse, command: str) -> bool:
    """Returns whether the command only reads."""
    from gptcompact.judge.place import Place
    from gptcompact.judge.rules import changes_nothing, judge

    session, root = use.session, use.session.cwd.resolve()
    place = Place(root, root, session.paths.private, environment_of(session))
    if session.agrees or session.sandbox:
        return changes_nothing(command, place)
    judgement = judge(command, place, rules_in_force(session))
    if not judgement.reads_only:
        use.approve(Question("Run this command?", command, "shell", keepable=True), judgement.rules)
    return judgement.reads_only


def _job(use: ToolUse) -> Result:
    jobs, arguments = use.session.jobs, use.arguments
    if "id" not in arguments:
        return Result(jobs.listing())
    job = jobs.get(arguments["id"])
    if job.is_running and (seconds := max(arguments.get("wait", 0), 0)):
        with watching(use.session):
            job.wait(min(seconds, use.session.settings.shell_timeout))
    if arguments.get("stop"):
        stop_jobs([job])
    state, code = job.state, job.code  # First, so that no output can follow an end.
    return CommandRun(
        job.command, job.read(), f"[Job {job.number}: {state}]", code, bool(code)
    ).result


SHELL = Tool(
    spec(
        "shell",
        "Run a command in a fresh bash, without stdin. `timeout` is in seconds. "
        "Use `background` for servers and long jobs.",
        {"command": STRING},
        {"timeout": INTEGER, "background": BOOLEAN},
    ),
    _shell,
)
JOB = Tool(
    spec(
        "job",
        "Read a background job's new output, after waiting up to `wait` seconds for its end.",
        {},
        {"id": INTEGER, "wait": INTEGER, "stop": BOOLEAN},
    ),
    _job,
)
