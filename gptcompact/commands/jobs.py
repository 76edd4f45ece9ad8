"""`/jobs`: list and stop the commands that run in the background."""

import re

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.running.jobs import stop_jobs
from gptcompact.session import Session


def _jobs(session: Session, rest: str) -> Output | Notice:
    match rest.lower().split():
        case []:
            rows = [
                {"id": job.number, "state": job.state, "command": job.command}
                for job in session.jobs.all
            ]
            return Output(session.jobs.listing(), {"jobs": rows})
        case ["stop", "all"]:
            chosen = session.jobs.running
        case ["stop", number] if re.fullmatch(r"\d{1,9}", number):
            chosen = [job for job in [session.jobs.get(int(number))] if job.is_running]
        case _:
            raise UsageFailure(f"Usage: {JOBS.usage}")
    if not chosen:
        return Notice("Nothing to stop: no such job is running.")
    stop_jobs(chosen)
    numbers = ", ".join(str(job.number) for job in chosen)
    session.tell(f"[The user stopped job {numbers}.]", "hint")
    return Notice(f"Stopped job {numbers}.")


JOBS = Command(
    "/jobs",
    "[stop N|all]",
    "List or stop background commands",
    _jobs,
    most_words=2,
    complete=lambda _: ["stop"],
)
