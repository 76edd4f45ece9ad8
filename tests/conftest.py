import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gptcompact.tokens import VOCABULARY_FILE
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A run in the background inherits an ignored Ctrl-C, and would pass that on to the product.
signal.signal(signal.SIGINT, signal.default_int_handler)

AMBIENT = ("OPENAI_", "GPTCOMPACT_", "TIKTOKEN_", "OLLAMA_", "LM_API", "NO_COLOR", "FORCE_COLOR")
VOCABULARY = Path(os.environ.get("TIKTOKEN_CACHE_DIR", ""), VOCABULARY_FILE).absolute()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets its own home and working directory, and none of the developer's keys."""
    for name in list(os.environ):
        if name.startswith(AMBIENT) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GPTCOMPACT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))  # The developer's skills live there.
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "home"


@pytest.fixture
def server():
    with Server() as running:
        yield running
    assert not running.violations


@pytest.fixture
def vocabulary(home, tmp_path, monkeypatch):
    """The product counts with the real vocabulary. In all other tests it estimates."""
    if not VOCABULARY.is_file():
        pytest.skip("TIKTOKEN_CACHE_DIR holds no vocabulary; scripts/vocabulary.py gets it")
    folder = tmp_path / "vocabulary"
    folder.mkdir()
    (folder / VOCABULARY_FILE).symlink_to(VOCABULARY)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(folder))


@pytest.fixture(params=["estimated", "counted"])
def both_counts(request):
    """Runs a test without the vocabulary, and with it."""
    if request.param == "counted":
        request.getfixturevalue("vocabulary")
