"""Find a dataset's tools again after their file or case was renamed, or they moved elsewhere."""

from collections import defaultdict
from dataclasses import replace

from gate.core.snapshot import Piece, Snapshot


def tool_owners(setup: Snapshot) -> set[str]:
    """Name the files and cases that define tools of their own."""
    return {Piece.of_tool(label).owner for label in setup.tools} - {""}


def with_moves_followed(old: Snapshot, new: Snapshot) -> Snapshot:
    """Return `old` with its tools under the labels that they have in `new`."""
    moved = _moved(old, new)
    if not moved:
        return old
    pieces = {str(was): str(now) for was, now in moved.items()}
    labels = {was.label: now.label for was, now in moved.items()}
    return replace(
        old,
        tools={labels.get(label, label): each for label, each in old.tools.items()},
        digests={pieces.get(piece, piece): each for piece, each in old.digests.items()},
    )


def _moved(old: Snapshot, new: Snapshot) -> dict[Piece, Piece]:
    # A tool that left the config is gone for its callers, even if a case keeps a copy.
    gone = [Piece.of_tool(label) for label in old.tools if label not in new.tools]
    gone = [piece for piece in gone if piece.owner]
    arrived: dict[str, list[Piece]] = defaultdict(list)
    for piece in (Piece.of_tool(label) for label in new.tools if label not in old.tools):
        arrived[piece.name].append(piece)
    moved = {}
    for piece in gone:
        if namesakes := arrived[piece.name]:
            digest = old.digests.get(str(piece))
            same = (each for each in namesakes if new.digests.get(str(each)) == digest)
            moved[piece] = next(same, namesakes[0])
            namesakes.remove(moved[piece])

    # What a vanished owner did not take along is missing from the one that took its place.
    present = tool_owners(new)
    heirs = {was.owner: now.owner for was, now in moved.items() if was.owner not in present}
    for piece in gone:
        if piece not in moved and piece.owner in heirs:
            left = replace(piece, owner=heirs[piece.owner])
            if left.label not in old.tools:
                moved[piece] = left
    return moved
