"""The `skill` tool: load a skill's instructions, or read another of its files."""

from gptcompact.session.skills import facts_of, in_use, instructions_of
from gptcompact.text import suggestion
from gptcompact.tools.registry import STRING, Result, Tool, ToolError, ToolUse, spec


def _skill(use: ToolUse) -> Result | str:
    session, name = use.session, use.arguments.get("name", "").strip(" /").lower()
    called_for = {skill.name: skill for skill in in_use(session, session.conversation.state)}
    skills = session.library.for_model | called_for
    if not name:
        return "\n".join(f"{skill.name}: {skill.description}" for skill in skills.values())
    if name not in skills:
        raise ToolError(f"There is no skill {name}.{suggestion(name, skills)}")
    if file := use.arguments.get("file"):
        return skills[name].file(file)
    return Result(instructions_of(skills[name]), facts=facts_of(skills[name]))


SKILL = Tool(
    spec(
        "skill", "Load a skill, or read a file in its folder.", {}, {"name": STRING, "file": STRING}
    ),
    _skill,
    reads_only=True,
)
