"""Compiled code gives what eager code gives, wherever a program keeps its state."""

from tests.graph.repeatable import programs


def test_random_programs_with_state_agree_bit_for_bit():
    seeds = range(160)
    wrong, compiled = programs.compare(seeds)
    assert not wrong, programs.source(wrong[0])
    assert compiled > len(seeds) / 2


def test_the_programs_would_show_a_guard_that_sees_nothing(monkeypatch):
    monkeypatch.setattr(programs.Candidate, "change", lambda candidate: None)
    assert len(programs.compare(range(30))[0]) > 3
