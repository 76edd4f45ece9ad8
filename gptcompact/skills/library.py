"""Find the user's and the project's skills, and the user's saved prompts."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gptcompact.documents import decoded
from gptcompact.errors import Failure, explain
from gptcompact.files import project_folders
from gptcompact.secrets import holds_secrets
from gptcompact.skills.front_matter import split_front_matter
from gptcompact.text import one_line, size_limit

MOST_SKILL_BYTES = 256 * 1024
MOST_DESCRIPTION_CHARS = 1024
_NAME = re.compile(r"\w[\w-]{0,63}")
_SHARED_FOLDERS = (".agents/skills", ".claude/skills")


@dataclass(frozen=True)
class SavedText:
    """A skill or a saved prompt."""

    name: str
    description: str
    path: Path
    project: Path | None = None  # The repository that it came with, and may not reach out of.
    argument_hint: str = ""
    for_model: bool = True  # False if only the user may call for it.

    def body(self, arguments: str | None = None) -> str:
        """As the file stands now, with `$ARGUMENTS` filled in if they are given."""
        body = split_front_matter(_read(self.path, self.project))[1]
        return body if arguments is None else body.replace("$ARGUMENTS", arguments)

    def file(self, name: str) -> str:
        """The text of another file in the skill's folder."""
        folder = self.path.parent.resolve()
        return _read(folder / name, folder)


@dataclass(frozen=True)
class Library:
    """All the skills and saved prompts that were found, by name."""

    skills: Mapping[str, SavedText] = field(default_factory=dict)
    prompts: Mapping[str, SavedText] = field(default_factory=dict)
    problems: tuple[str, ...] = ()  # Why each unusable file was passed over.

    @property
    def for_model(self) -> dict[str, SavedText]:
        return {name: skill for name, skill in self.skills.items() if skill.for_model}


def find_library(cwd: Path, config: Path) -> Library:
    """Of two with one name the user's own wins, and then the one nearest to `cwd`."""
    problems: list[str] = []

    def by_name(files: Iterator[tuple[Path, str, Path | None]]) -> dict[str, SavedText]:
        found: dict[str, SavedText] = {}
        for path, name, project in files:
            try:
                saved = _describe(path, name, project)
                found.setdefault(saved.name, saved)
            except (Failure, OSError) as error:
                problems.append(explain(error))
        return found

    prompts = (p for p in _children(config / "prompts") if p.suffix.lower() == ".md")
    return Library(
        by_name(_skill_files(cwd, config)),
        by_name((path, path.stem, None) for path in prompts),
        tuple(problems),
    )


def _skill_files(cwd: Path, config: Path) -> Iterator[tuple[Path, str, Path | None]]:
    home, upward = Path(os.path.expanduser("~")), project_folders(cwd)  # noqa: PTH111
    places: dict[Path, Path | None] = dict.fromkeys(
        [config / "skills", *(home / shared for shared in _SHARED_FOLDERS)]
    )
    for folder in upward:
        for shared in _SHARED_FOLDERS:
            places.setdefault(folder / shared, upward[-1])
    for place, project in places.items():
        for folder in _children(place):
            for path in _children(folder):
                if path.name.lower() == "skill.md":
                    yield path, folder.name, project


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def _describe(path: Path, own_name: str, project: Path | None) -> SavedText:
    fields, body = split_front_matter(_read(path, project))
    stated = fields.get("name", "") if path.stem.lower() == "skill" else ""
    names = ("-".join(name.lower().split()) for name in (stated, own_name))
    if not (name := next(filter(_NAME.fullmatch, names), "")):
        raise Failure(f"{path}: a name has up to 64 letters, digits, - and _. Rename it.")
    if not body:
        raise Failure(f"{path} has no instructions. Write them below the front matter.")
    description = fields.get("description") or body.partition("\n")[0].lstrip("# ")
    return SavedText(
        name,
        one_line(description, MOST_DESCRIPTION_CHARS),
        path,
        project,
        fields.get("argument-hint", ""),
        fields.get("disable-model-invocation", "").lower().partition(" ")[0] != "true",
    )


def _read(path: Path, within: Path | None) -> str:
    # A cloned repository must not send the user's other files to the provider by a link.
    if within and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(within)):
        raise Failure(f"{path} leads out of {within}, so it is not read.")
    if not path.is_file():
        raise Failure(f"{path} is not a file.")
    if path.stat().st_size > MOST_SKILL_BYTES:
        raise Failure(f"{path} is larger than {size_limit(MOST_SKILL_BYTES)}. Split it.")
    if within and holds_secrets(path):
        raise Failure(f"{path} seems to hold secrets, so it is not read.")
    return decoded(path.read_bytes(), str(path)).text
