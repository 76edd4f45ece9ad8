"""An export as it is downloaded: a zip or its folder, with conversations among other files."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from gptcompact.errors import Failure, LimitReached
from gptcompact.files import read_limited
from gptcompact.text import size_limit

MAX_BYTES = 256 * 2**20
MOST_UNPACKED_BYTES = 1024 * 2**20
_ZIP = b"PK\3\4"
_CONVERSATIONS = re.compile(r"(.*/)?conversations(-\d+)?\.json", re.IGNORECASE)
_INNER_ZIP = re.compile(r"(.*/)?conversations[^/]*\.zip", re.IGNORECASE)
_NO_EXPORT = (
    "holds no conversations.json. Give the export of ChatGPT or Claude.ai, or a transcript."
)


def files_in(folder: Path) -> list[Path]:
    found = [p for p in sorted(folder.iterdir()) if _CONVERSATIONS.fullmatch(p.name)]
    if not found:
        raise Failure(f"The folder {_NO_EXPORT}")
    return found


def transcripts_in(file: IO[bytes]) -> Iterator[bytes]:
    """The file's bytes, or those of each file of conversations in it if it is a zip."""
    if not file.seekable():
        file = BytesIO(read_limited(file, "The transcript", MAX_BYTES))
    start = file.tell()
    is_zip = file.read(len(_ZIP)) == _ZIP
    file.seek(start)
    if not is_zip:
        yield read_limited(file, "The transcript", MAX_BYTES)
        return
    try:  # It is read in place, as its images may take gigabytes.
        members = _members(ZipFile(file))
        if not members:
            raise Failure(f"The archive {_NO_EXPORT}")
        if sum(archive.getinfo(name).file_size for archive, name in members) > MOST_UNPACKED_BYTES:
            raise LimitReached(
                "The archive's conversations unpack to more than "
                f"{size_limit(MOST_UNPACKED_BYTES)}. Unpack it, and import its files one by one."
            )
        for archive, name in members:
            with archive.open(name) as member:
                yield member.read(archive.getinfo(name).file_size)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Failure(
            "The archive is damaged or locked. Download it again, or unpack it."
        ) from None


def _members(outer: ZipFile) -> list[tuple[ZipFile, str]]:
    """Some exports pack the conversations in a zip of their own."""
    inner = [ZipFile(outer.open(name)) for name in outer.namelist() if _INNER_ZIP.fullmatch(name)]
    return [
        (archive, name)
        for archive in (outer, *inner)
        for name in sorted(archive.namelist())
        if _CONVERSATIONS.fullmatch(name)
    ]
