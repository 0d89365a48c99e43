import pytest

from gate.core.snapshot import Piece, PieceKind


@pytest.mark.parametrize(
    ("stored", "piece"),
    [
        ("model", Piece(PieceKind.MODEL)),
        ("system@a:b.yaml", Piece(PieceKind.SYSTEM, owner="a:b.yaml")),
        ("tool:ns:refund", Piece(PieceKind.TOOL, "ns:refund")),
        ("tool:refund@cases/a@b.yaml", Piece(PieceKind.TOOL, "refund", "cases/a@b.yaml")),
    ],
)
def test_a_piece_and_its_stored_name(stored, piece):
    assert (Piece.parse(stored), str(piece)) == (piece, stored)
