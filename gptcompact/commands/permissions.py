"""`/permissions`: list, grant and revoke what may run without asking."""

from dataclasses import replace

from gptcompact.commands.registry import Command
from gptcompact.errors import UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.session import Session
from gptcompact.session.permissions import Origin, change_kept, rules_in_force
from gptcompact.tools.preflight import checked_rule

_LASTS: dict[Origin, str] = {
    "conversation": "this conversation",
    "project": "kept for this project",
    "run": "--allow, --sandbox or config.toml",
}


def _permissions(session: Session, rest: str) -> Output | Notice:
    action, _, rule = rest.strip().partition(" ")
    match action.lower(), rule.strip():
        case "", _:
            return _listing(session)
        case "allow", rule if rule:
            session.approved.add(checked_rule(rule))
            return Notice(f"Allowed in this conversation: {rule}")
        case "keep", rule if rule:
            if not session.settings.save:
                raise UsageFailure("--no-save keeps nothing. Use /permissions allow.")
            change_kept(session, add=[checked_rule(rule)])
            return Notice(f"Allowed for good in {session.cwd}: {rule}")
        case "revoke", rule if rule:
            return _revoke(session, rule)
    raise UsageFailure(f"Usage: {PERMISSIONS.usage}")


def _listing(session: Session) -> Output:
    rules = rules_in_force(session)
    rows = [f"{n}. {rule}  ({_LASTS[rules[rule]]})" for n, rule in enumerate(rules, 1)]
    rows = rows or ["No rule is granted."]
    if session.sandbox:
        rows.append("Commands run unasked, in the sandbox.")
    if session.agrees:
        rows.append("--yes answers every question.")
    return Output("\n".join(rows), {"rules": rules})


def _revoke(session: Session, which: str) -> Notice:
    rules = list(rules_in_force(session))
    chosen = [rule for n, rule in enumerate(rules, 1) if which in (rule, str(n), "all")]
    if not chosen:
        raise UsageFailure(f"No rule matches {which!r}. /permissions lists them.")
    session.approved.difference_update(chosen)
    for_run = [rule for rule in session.settings.allow if rule in chosen]
    left = tuple(rule for rule in session.settings.allow if rule not in chosen)
    session.settings = replace(session.settings, allow=left)
    if any(rules_in_force(session).get(rule) for rule in chosen):
        change_kept(session, drop=chosen)
    again = " A flag or config.toml may grant it again in the next run." if for_run else ""
    return Notice(f"Revoked: {', '.join(chosen)}.{again}")


PERMISSIONS = Command(
    "/permissions",
    "[allow|keep|revoke RULE]",
    "List, grant or revoke what runs unasked",
    _permissions,
    complete=lambda _: ["allow", "keep", "revoke"],
)
