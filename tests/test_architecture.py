"""What docs/architecture.md says of the code, beyond what import-linter checks."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text()


def test_the_page_shows_the_layers_that_are_checked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    table = PAGE.partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    assert [" | ".join(re.findall(r"\w+", row)) for row in rows] == layers


def test_the_files_that_the_page_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    folders = (ROOT, ROOT / "gptcompact", ROOT / "tests")
    assert named and [n for n in named if not any((f / n).exists() for f in folders)] == []


def test_no_front_end_reaches_into_the_ledger():
    """It is an attribute of the session, so no import would show that."""
    fronts = ("cli", "repl", "batch", "commands", "views")
    files = [file for front in fronts for file in (ROOT / "gptcompact" / front).rglob("*.py")]
    assert files and [file for file in files if ".ledger" in file.read_text()] == []
