from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from gate.schema.matchers.comparing import best_pairs


@given(st.lists(st.lists(st.integers(0, 9), min_size=4, max_size=4), min_size=1, max_size=4))
def test_pairing_finds_the_least_cost(cost):
    least = min(
        sum(row[c] for row, c in zip(cost, p, strict=False)) for p in permutations(range(4))
    )
    assert sum(cost[row][column] for row, column in best_pairs(cost)) == least
