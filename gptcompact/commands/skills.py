"""`/skills`, and a command for each skill and saved prompt."""

from functools import partial

from gptcompact.commands.registry import Command, Send
from gptcompact.errors import Failure, UsageFailure
from gptcompact.events import Notice, Output
from gptcompact.messages import Message
from gptcompact.session import Session
from gptcompact.session.lifecycle import renew_system
from gptcompact.session.skills import facts_of, in_use, instructions_of
from gptcompact.skills import Library, SavedText
from gptcompact.text import one_line
from gptcompact.views.layout import show_table

_HELP_CHARS = 60


def library_commands(library: Library) -> list[Command]:
    """The prompts come first, since they are always the user's own."""
    kinds = ((library.prompts, _send_prompt), (library.skills, _send_skill))
    return [
        Command(
            f"/{saved.name}",
            saved.argument_hint,
            one_line(saved.description, _HELP_CHARS),
            partial(send, saved),
            is_prompt=True,
        )
        for some, send in kinds
        for saved in some.values()
    ]


def _send_prompt(prompt: SavedText, session: Session, rest: str) -> Send:
    text = f"[/{prompt.name} is the user's saved prompt. Do as it says:]\n{prompt.body(rest)}"
    return Send((Message("user", text, kind="material"),))


def _send_skill(skill: SavedText, session: Session, rest: str) -> Send:
    text = f"[/{skill.name} asks you to use this skill:]\n{instructions_of(skill, rest)}"
    return Send((Message("user", text, kind="material", facts=facts_of(skill)),))


def _skills(session: Session, rest: str) -> Output | Notice:
    match rest.lower().split():
        case []:
            return _show(session)
        case ["drop", name]:
            return _drop(session, name.removeprefix("/"))
    raise UsageFailure(f"Usage: {SKILLS.usage}")


def _show(session: Session) -> Output:
    library, loaded = session.library, in_use(session, session.conversation.state)
    rows = [[f"/{prompt.name}", "prompt", str(prompt.path)] for prompt in library.prompts.values()]
    rows += [
        [f"/{skill.name}", "skill, in use" if skill in loaded else "skill", str(skill.path)]
        for skill in library.skills.values()
    ]
    config = session.paths.config
    none = f"There are none. Add skills/NAME/SKILL.md or prompts/NAME.md to {config}."
    passed_over = (f"Passed over: {problem}" for problem in library.problems)
    return Output("\n".join([show_table(rows) or none, *passed_over]))


def _drop(session: Session, name: str) -> Notice:
    state = session.conversation.state
    paths = [str(skill.path) for skill in in_use(session, state) if skill.name == name]
    if not paths:
        raise Failure(f"No skill {name} is in use. /skills lists them.")
    session.conversation.update(skills=tuple(s for s in state.skills if s.path not in paths))
    renew_system(session)
    return Notice(f"The skill {name} will not be kept through compactions.")


def _choices(session: Session) -> list[str]:
    return [f"drop {skill.name}" for skill in in_use(session, session.conversation.state)]


SKILLS = Command(
    "/skills",
    "[drop NAME]",
    "List skills and saved prompts, or drop one",
    _skills,
    most_words=2,
    complete=_choices,
)
