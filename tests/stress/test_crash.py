import pytest

from scripts.crash import PHASES, crash


@pytest.mark.parametrize("phase", PHASES)
def test_a_kill_in_each_phase_loses_nothing(phase):
    assert crash(kills=2, seed=1, phases=[phase])[phase] == 2
