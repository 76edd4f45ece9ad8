"""Check the hits of searches against the disk."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from gptcompact.record.evidence.sources import Source
from gptcompact.record.format import GAP
from gptcompact.record.plan import Disk
from gptcompact.transcripts.shell import only_searches

_HIT = re.compile(r"\d+[:-](.*)")
_MOST_FILES = 200


def drop_stale_hits(sources: Iterable[Source], cwd: str, disk: Disk) -> None:
    """A hit stands under its path, or else is from the file that the command names last."""

    @cache
    def text_of(path: str) -> str | None:
        with suppress(FileNotFoundError):
            if text_of.cache_info().currsize < _MOST_FILES:
                lines = disk.lines(posixpath.join(cwd, path), anywhere=False)
                return "\n".join(lines) if lines else None
        return None

    for source in sources:
        if not only_searches(command := source.head.title):
            continue
        path = command.partition("|")[0].split()[-1].strip("'\"")
        for at, line in enumerate(source.lines):
            if not (hit := _HIT.match(line)):
                path = path if line in ("--", GAP) else line
            elif (text := text_of(path)) and hit[1].strip().rstrip("…") not in text:
                source.lines[at] = GAP
