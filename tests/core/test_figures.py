import pytest

from gate.core.figures import percent


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (0.125, "12.5%"), (0.99999, "99.9%"), (1, "100%"), (2, "200%"), (12.5, "1,250%")],
)
def test_only_the_whole_reads_as_100_percent_and_more_is_not_capped(share, shown):
    assert percent(share) == shown
