from scripts.crash import PHASES, crash


def test_a_kill_in_each_phase_loses_nothing():
    landed = crash(kills=12, seed=1)
    assert [landed[phase] for phase in PHASES] == [3, 3, 3, 3]
