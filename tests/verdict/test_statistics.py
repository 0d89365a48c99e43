import pytest

from gate.core.baseline import BaselineCase
from gate.verdict.statistics import (
    Counts,
    error_of_difference,
    error_of_mean,
    interval,
    is_clearly_lower,
)


@pytest.mark.parametrize(
    ("now", "before", "lower"),
    [
        ((0, 2), (1, 2), False),
        ((0, 2), (2, 2), False),  # 1 in 6
        ((0, 2), (8, 8), False),  # 1 in 45
        ((0, 2), (9, 9), True),  # 1 in 55
        ((0, 2), (30, 39), False),
        ((2, 8), (30, 39), True),
        ((3, 8), (30, 39), False),
        ((8, 8), (0, 39), False),
    ],
)
def test_a_fall_is_clear_when_chance_gives_it_under_one_time_in_fifty(now, before, lower):
    assert is_clearly_lower(Counts(*now), Counts(*before)) is lower


def test_standard_errors_come_from_the_cases_that_vary():
    pairs = [
        (Counts(9, 9), Counts(4, 4)),
        (Counts(3, 6), Counts(2, 4)),
        (Counts(0, 9), Counts(0, 2)),
    ]
    spread = 5 * 5 / (10 * 9)
    assert error_of_difference(pairs) == pytest.approx((spread * (1 / 6 + 1 / 4)) ** 0.5 / 3)
    assert error_of_mean(pairs) == pytest.approx((spread / 4) ** 0.5 / 3)
    assert error_of_mean([(Counts(1, 1), Counts(0, 1))]) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize(
    ("before", "now", "bounds"),
    [
        # The pooled share is 0.5, so the margin is 1.96 * sqrt(0.25 * 2 / 50) = 0.196.
        ([(30, 50)], [(20, 50)], [-0.396, -0.004]),
        # 1.96 * sqrt(0.4 * 0.6 * (1 / 10 + 1 / 15)) = 0.392 about a change of -1/3.
        ([(6, 10)], [(4, 15)], [-1 / 3 - 0.392, -1 / 3 + 0.392]),
        # Two noisy cases and two sure ones: sqrt(2) times the margin, over four cases.
        (
            [(30, 50), (30, 50), (2, 2), (0, 2)],
            [(20, 50), (20, 50), (2, 2), (0, 2)],
            [-0.1 - 0.049 * 2**0.5, -0.1 + 0.049 * 2**0.5],
        ),
        ([(2, 2)], [(2, 2)], [0, 0]),
        ([(2, 2)], [(0, 2)], [-1, -0.02]),
        ([(0, 2)], [(2, 2)], [0.02, 1]),
    ],
)
def test_the_interval_has_95_percent_bounds_within_what_is_possible(before, now, bounds):
    old, new = ([BaselineCase(*counts) for counts in side] for side in (before, now))
    assert interval(old, new) == pytest.approx(bounds)
