"""Which streams of targets pass unchanged, and which are eased into."""

import numpy as np
import pytest

from robocn_ros.drivers.servos.goals import Goals


def settled():
    goals = Goals(np.zeros(2), (np.full(2, -1.0), np.full(2, 1.0)), np.full(2, 30.0), 0.8)
    for _ in range(20):
        goals.step(np.zeros(2), 0.01)
    return goals


def swings(time):
    """Two legs that take turns, at up to 4 rad/s."""
    lift = 0.4 * np.sin(np.pi * time / 0.3) ** 2
    return lift * np.eye(2)[int(time / 0.3) % 2]


@pytest.mark.parametrize("longest_gap", [1, 3, 8])
def test_a_gait_passes_unchanged_though_its_messages_are_late_or_lost(longest_gap):
    goals, random, due = settled(), np.random.default_rng(1), 0
    for tick in range(1000):
        if tick >= due:
            targets = swings(tick * 0.01)
            due = tick + (1 if tick < 30 else random.integers(1, longest_gap + 1))
        goals.step(targets, 0.01)
        assert tick < 30 or goals.angles == pytest.approx(targets, abs=0.02)


def test_poses_sent_one_by_one_are_each_approached_slowly():
    goals, path = settled(), []
    for target in (0.3, 0.0, 0.1, -0.5):
        for _ in range(150):
            goals.step(np.full(2, target), 0.01)
            path.append(goals.angles[0])
        assert path[-1] == target
    assert np.abs(np.diff(path)).max() <= 0.8 * 0.01 + 1e-9


def test_a_wild_target_in_mid_stride_stops_the_stride():
    goals = settled()
    for tick in range(15):
        goals.step(swings(tick * 0.01), 0.01)
    before = goals.angles
    goals.step(np.array([50.0, 0.0]), 0.01)
    assert goals.angles == pytest.approx(before, abs=1e-3) and list(goals.outside) == [True, False]


def test_one_leap_in_a_slow_stream_does_not_let_the_next_through():
    goals, path = settled(), []
    for tick in range(300):
        offset = 0.0 if tick < 50 else 0.08 if tick < 75 else 0.4
        goals.step(np.full(2, 1e-4 * tick + offset), 0.01)
        path.append(goals.angles[0])
    assert path[-1] == pytest.approx(0.43, abs=1e-3)
    assert np.abs(np.diff(path)).max() < 0.9 * 0.01


def test_a_fast_stream_at_a_low_rate_is_joined_though_each_message_is_a_leap():
    goals = settled()
    for tick in range(300):
        targets = np.full(2, 0.5 * np.sin(0.4 * (tick // 5)))
        goals.step(targets, 0.01)
        assert tick < 150 or goals.angles == pytest.approx(targets)


@pytest.mark.parametrize(
    "targets",
    [
        [0.5] + [0.0] * 20 + [0.6],
        [0.045] * 10 + [0.3],
        [0.3, 0.0] * 20,
    ],
    ids=["a glitch", "a nudge", "two poses in turn"],
)
def test_what_is_no_fast_stream_does_not_excuse_a_leap(targets):
    goals, path = settled(), []
    for tick, target in enumerate([0.0] * 5 + targets + targets[-1:] * 200):
        goals.step(np.full(2, target + 1e-5 * tick), 0.01)
        path.append(goals.angles[0])
    assert path[-1] == pytest.approx(targets[-1], abs=3e-3)
    assert np.abs(np.diff(path)).max() < 0.05  # A nudge passes unchanged.


@pytest.mark.parametrize("stated", [0.0, 7.0])
def test_a_sudden_start_passes_only_if_the_sender_states_its_speed(stated):
    goals = settled()
    goals.step(np.full(2, 0.07), 0.01, stated_speed=stated)
    assert goals.angles[0] == pytest.approx(0.07 if stated else 0.0, abs=1e-3)
