"""Where the project keeps what tests read."""

from pathlib import Path

PROJECT = Path(__file__).parents[2]
DOCS = PROJECT / "docs"
DATA = PROJECT / "tests" / "data"
