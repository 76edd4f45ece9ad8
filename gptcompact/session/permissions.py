"""What may be done without asking. A rule is a text such as `edit` or `shell:git commit`."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from gptcompact.errors import UsageFailure
from gptcompact.events import Question, Refusal
from gptcompact.files import replace_file
from gptcompact.session.core import Session
from gptcompact.text import decode

Origin = Literal["run", "project", "conversation"]
_PLAIN_COMMANDS = (
    "those that only read there (ls, cat, grep, find, git diff…) or start as a `shell:` rule does, "
    "with no variable, substitution or redirection to a file"
)


def rules_in_force(session: Session) -> dict[str, Origin]:
    """Each rule, with the most lasting place that grants it."""
    granted: dict[Origin, Iterable[str]] = {
        "conversation": sorted(session.approved),
        "project": _read_kept(session).get(_project(session), ()),
        "run": session.settings.allow,
    }
    return {rule: origin for origin, rules in granted.items() for rule in rules}


def decide(session: Session, question: Question, rules: Sequence[str] = ()) -> Refusal | None:
    """Ask, unless the question's scope is allowed. `rules` stand for a scope of several parts."""
    rules = rules or ([question.scope] if question.scope else [])
    if rules and set(rules) <= rules_in_force(session).keys():
        return None
    if rules and question.keepable:
        question = replace(question, flag=" ".join(f"--allow {shlex.quote(r)}" for r in rules))
    keepable = bool(rules) and question.keepable and session.settings.save
    answer = session.ask(replace(question, scope=", ".join(rules), keepable=keepable))
    if isinstance(answer, Refusal):
        return answer
    if answer == "project" and keepable:
        change_kept(session, add=rules)
    elif answer != "yes":
        session.approved.update(rules)
    return None


def explain_refusal(session: Session, refusal: Refusal) -> str:
    """What the model is told."""
    if refusal.reason:
        return f"Refused by the user, who says: {refusal.reason}"
    if not refusal.unasked:
        return "Refused: the user did not approve this call. Do not work around it."
    allowed = ["reading in the working directory", *rules_in_force(session)]
    commands = "any, in the sandbox" if session.sandbox else _PLAIN_COMMANDS
    return (
        "Refused: this needs approval, and nobody can be asked in this run. "
        f"All that is allowed: {'; '.join(allowed)}. Commands: {commands}. "
        "Do not work around it. Do what you can, then say what is left undone."
    )


def change_kept(session: Session, add: Iterable[str] = (), drop: Iterable[str] = ()) -> None:
    """Change the rules that are kept for this project."""
    from filelock import FileLock

    path, project = _kept_file(session), _project(session)
    with FileLock(path.with_suffix(".lock")):
        kept = _read_kept(session)
        kept[project] = sorted({*kept.get(project, ()), *add}.difference(drop))
        text = json.dumps({folder: rules for folder, rules in kept.items() if rules}, indent=2)
        replace_file(path.resolve(), f"{text}\n".encode())


def _kept_file(session: Session) -> Path:
    """In the user's own folder, since nothing in a project may grant a permission."""
    return session.paths.config / "permissions.json"


def _project(session: Session) -> str:
    return str(session.cwd.resolve())


def _read_kept(session: Session) -> dict[str, list[str]]:
    path = _kept_file(session)
    try:
        return msgspec.convert(json.loads(decode(path.read_bytes())), dict[str, list[str]])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise UsageFailure(f"{path} is damaged ({error}). Mend it, or delete it.") from None
