import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

AMBIENT = ("OPENAI_", "GPTCOMPACT_", "TIKTOKEN_", "OLLAMA_", "LM_API", "NO_COLOR", "FORCE_COLOR")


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
