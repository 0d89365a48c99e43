"""Pair two lists at the least total cost (the Hungarian method; SciPy is too heavy for this)."""

import math
from collections.abc import Sequence


def best_pairs(cost: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """Return (row, column) pairs, as many as the shorter side has, sorted by row."""
    if not cost or not cost[0]:
        return []
    rows, columns = len(cost), len(cost[0])
    if rows > columns:
        return sorted((r, c) for c, r in best_pairs(list(zip(*cost, strict=True))))

    # One spare column, at the end, holds each new row until a path to a free column is found.
    spare = columns
    row_price, column_price = [0.0] * rows, [0.0] * (columns + 1)
    owner = [-1] * (columns + 1)
    for new_row in range(rows):
        owner[spare], column = new_row, spare
        slack, came_from = [math.inf] * columns, [spare] * columns
        visited, unvisited = [], set(range(columns))
        while owner[column] != -1:
            visited.append(column)
            unvisited.discard(column)
            row = owner[column]
            for other in unvisited:
                reduced = cost[row][other] - row_price[row] - column_price[other]
                if reduced < slack[other]:
                    slack[other], came_from[other] = reduced, column
            column = min(unvisited, key=lambda c: (slack[c], c))
            step = slack[column]
            for seen in visited:
                row_price[owner[seen]] += step
                column_price[seen] -= step
            for other in unvisited:
                slack[other] -= step
        while column != spare:
            owner[column] = owner[came_from[column]]
            column = came_from[column]
    return sorted((owner[c], c) for c in range(columns) if owner[c] != -1)
