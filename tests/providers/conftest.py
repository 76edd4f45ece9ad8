from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from gptcompact.providers import recovery
from tests.support.bench import Bench


@pytest.fixture
def bench(monkeypatch):
    with ExitStack() as stack:
        bench = Bench(stack)
        monkeypatch.setattr(recovery, "time", SimpleNamespace(sleep=bench.waits.append))
        yield bench
        assert not bench.server.violations
