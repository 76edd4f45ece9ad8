import os
import pkgutil
import signal
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import gptcompact
from gptcompact.tokens import VOCABULARY_FILE
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("random", settings.get_profile("seeded"), derandomize=False)
settings.load_profile("seeded")  # `pytest --hypothesis-profile random` tries other examples.

# Hypothesis mixes the constants of all loaded modules into its examples. With every module loaded,
# they no longer depend on which tests ran before.
for module in pkgutil.walk_packages(gptcompact.__path__, "gptcompact."):
    if module.name != "gptcompact.__main__":
        import_module(module.name)

# Under `&` or nohup these are ignored. The product would inherit that, but not a handler.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        is_interrupt = number == signal.SIGINT
        signal.signal(number, signal.default_int_handler if is_interrupt else lambda *_: None)

AMBIENT = ("OPENAI_", "GPTCOMPACT_", "TIKTOKEN_", "OLLAMA_", "LM_API", "NO_COLOR", "FORCE_COLOR")
AMBIENT += ("COLUMNS", "LINES")  # The workers of xdist have them, and they beat a terminal's size.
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
