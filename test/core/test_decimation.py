import pytest

from robocn_ros.core.decimation import AT_100_HZ, Decimator


def test_it_is_due_at_the_first_tick_and_then_accounts_for_all_the_time():
    slow = Decimator(AT_100_HZ)
    assert [slow.due(0.004) for _ in range(7)] == pytest.approx([0.004, 0, 0, 0.012, 0, 0, 0.012])


def test_a_loop_at_that_rate_misses_no_tick_though_it_jitters():
    slow, ticks = Decimator(AT_100_HZ), [0.0095, 0.0105] * 5
    assert [slow.due(dt) for dt in ticks] == ticks


def test_what_is_urgent_does_not_wait():
    slow = Decimator(AT_100_HZ)
    assert [slow.due(0.002, urgent) for urgent in (False, False, True)] == [0.002, 0.0, 0.004]
