"""Make a session ready to run commands, and tidy up after them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from gptcompact.errors import UsageFailure
from gptcompact.events import Notice
from gptcompact.running.jobs import stop_jobs
from gptcompact.session import Session
from gptcompact.text import plural


@contextmanager
def running_commands(session: Session) -> Iterator[None]:
    """Stops the run on a rule that would match nothing, or a sandbox that does not work."""
    settings = session.settings
    rules = (*settings.allow, *(["edit"] if settings.sandbox else []))
    session.settings = replace(settings, allow=tuple(map(checked_rule, rules)))
    with ExitStack() as closing:
        if settings.sandbox:
            from gptcompact.running.sandbox import open_sandbox

            confined = open_sandbox(session.cwd, session.paths.private)
            session.sandbox = closing.enter_context(confined)
        closing.callback(_stop_jobs, session)
        yield


def checked_rule(rule: str) -> str:
    """The rule as it is compared, without stray spaces."""
    kind, colon, rest = (part.strip() for part in rule.partition(":"))
    kind = kind.lower()
    if kind == "shell" and rest:
        from gptcompact.judge.rules import prefix_of
        from gptcompact.judge.syntax import Doubt

        try:
            prefix_of(rest)
        except Doubt:
            raise UsageFailure(
                f"The rule {rule!r} must name the first words of one command, such as "
                "'shell:git commit'. Any arguments may follow them, so it needs no `*`."
            ) from None
    elif not (rest if kind in ("mcp", "exactly") else kind in ("edit", "read") and not colon):
        raise UsageFailure(
            f"{rule!r} is no rule. Use shell:PREFIX, exactly:COMMAND, edit, read or mcp:SERVER."
        )
    return kind + colon + rest


def _stop_jobs(session: Session) -> None:
    if running := session.jobs.running:
        stop_jobs(running)
        session.emit(Notice(f"Stopped {plural(len(running), 'background job')}."))
