"""What a shell command does to files, where that can be told from its text."""

import posixpath
import re
from dataclasses import dataclass

from gptcompact.transcripts.edits import Edit

_PATH = r"""["']?(?P<path>[^\s"'|;&<>*?$`-][^\s"'|;&<>*?$`]*+)["']?"""
_CD = r"""(?:cd ["']?(?P<folder>[^\s"';&]++)["']? && )?"""
_RANGE = r"""(?:sed -n ["']?(\d{1,9}),[\d$]+p["']?|head(?: -n)?(?: -?\d+)?)"""
_VIEW = re.compile(rf"{_CD}(?:{_RANGE}|cat(?: -n)?|nl(?: -ba)?) {_PATH}(?: \| {_RANGE})?")
_VIEWING = re.compile(r"(?:^|&& |; )(?:cat|nl|sed -n|head) ")
_SEARCHING = re.compile(rf"{_CD}(?:rg|e?grep|git grep|find|fd|ag) [^;&]*")
_HEREDOC = re.compile(r"""<<-? ?["']?(\w+)["']?""")
_WRITE = re.compile(rf"{_CD}cat +(?P<sign>>>?) ?{_PATH} *")
_ALTERING = re.compile(r"(?:\b(?:rm|mv|tee|sed -i|git checkout|git restore) |>)([^;&|]*)")


@dataclass(frozen=True, slots=True)
class View:
    """A file, or a part of it, that a call showed."""

    path: str
    first: int  # The number of the first line shown, or 0 if unknown.
    whole: bool


def viewed(command: str) -> View | None:
    """The file that a command prints, if it does nothing else."""
    if not (found := _VIEW.fullmatch(command)):
        return None
    first = int(found[2] or found[4] or 1)
    return View(_path(found), first, whole=not re.search("sed -n |head ", f"{command} "))


def viewed_in_passing(command: str) -> list[str]:
    """The files that a command prints among other things."""
    parts = [] if re.search(r"\bcd ", command) else re.split(r";|&&|\n", command)
    return [view.path for part in parts if (view := viewed(part.strip()))]


def prints_files(command: str) -> bool:
    return bool(_VIEWING.search(command))


def only_searches(command: str) -> bool:
    return bool(_SEARCHING.fullmatch(command))


def written(command: str) -> list[Edit]:
    """The file that a command fills from a here-document, if it does nothing else."""
    head, _, rest = command.partition("\n")
    mark, found = _HEREDOC.search(head), _WRITE.fullmatch(_HEREDOC.sub("", head))
    if not (mark and found):
        return []
    body, _, after = f"{rest}\n".partition(f"\n{mark[1]}\n")
    return [] if after else [Edit(_path(found), "" if found["sign"] == ">>" else None, body)]


def altered(command: str) -> list[str]:
    """The base names of the files that a command may change or remove."""
    words = " ".join(_ALTERING.findall(command)).split()
    return [word.strip("'\">").rpartition("/")[2] for word in words]


def _path(found: re.Match[str]) -> str:
    return posixpath.join(found["folder"] or "", found["path"])
