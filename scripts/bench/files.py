"""Seeded documents, repositories and configuration to measure on."""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from html import escape
from io import BytesIO
from random import Random

import tomlkit
from PIL import Image

from tests.support import mcp_server, samples

from .material import text

HEADING = "Opening words"
SKILL_BODY = "Group the changes by what users notice."
_FILES_IN_A_FOLDER = 20


def _paragraphs(number):
    return [HEADING, *(escape(" ".join(text(n, 60).split())) for n in range(number))]


@cache
def pdf(pages):
    lines = (
        "".join(filter(lambda c: c.isascii() and c not in "()\\", p)) for p in _paragraphs(pages)
    )
    return samples.pdf(*lines)


@cache
def word(paragraphs):
    return samples.docx("".join(map(samples.paragraph, _paragraphs(paragraphs))))


@cache
def web_page(paragraphs):
    body = "".join(f"<div><p>{paragraph}</p></div>" for paragraph in _paragraphs(paragraphs))
    return f"<!doctype html><html><body>{body}</body></html>".encode()


@cache
def sheet(rows):
    return samples.xlsx(sales={f"A{n + 1}": f"{HEADING} {n}" for n in range(rows)})


@cache
def photo(megapixels):
    """Enlarged noise, which packs about as badly as a photograph."""
    side, file = int((megapixels * 10**6) ** 0.5), BytesIO()
    noise = Image.frombytes("RGB", (side // 4,) * 2, Random(0).randbytes(3 * (side // 4) ** 2))
    noise.resize((side, side)).save(file, "JPEG")
    return file.getvalue()


def configure_servers(program, servers):
    (program.home / "config.toml").write_text(tomlkit.dumps({"mcp_servers": servers}))


def configure_extensions(program, servers=1, skills=0):
    toy = {"command": sys.executable, "args": [mcp_server.__file__]}
    configure_servers(program, {f"toy{n}": toy for n in range(servers)})
    for n in range(skills):
        folder = program.home / "skills" / f"skill-{n}"
        folder.mkdir(parents=True)
        head = f"name: skill-{n}\ndescription: Write release notes. Use for the product {n}."
        (folder / "SKILL.md").write_text(f"---\n{head}\n---\n{SKILL_BODY}\n{text(n, 1_000)}\n")


def file_name(n):
    folder = n // _FILES_IN_A_FOLDER
    return f"part_{folder // _FILES_IN_A_FOLDER}/unit_{folder}/file_{n}.py"


def fill_repository(root, number):
    for n in range(number):
        path = root / file_name(n)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {n % 100}\n")
        os.utime(path, (0, 0))  # Git reads a file again and again if it is as young as the index.
    _git(root, "init")
    _git(root, "add", ".")
    _git(root, "-c", "user.name=bench", "-c", "user.email=", "commit", "-m", "Start")


@cache
def _repository(bench, number):
    root = bench.scratch / f"repository-{number}"
    fill_repository(root, number)
    return root


@contextmanager
def borrowed_repository(bench, number):
    """It takes long to make, so it is put back as it was."""
    yield (root := _repository(bench, number))
    _git(root, "clean", "-fd")
    _git(root, "checkout", ".")


def _git(root, *arguments):
    environment = {"PATH": os.environ["PATH"]}  # No setting of the caller's applies.
    subprocess.run(["git", *arguments], cwd=root, env=environment, check=True, capture_output=True)
