"""Put together the system prompt that the gate sends for a case."""

from gate.core.snapshot import PieceKind
from gate.core.tool_server import instructions_of
from gate.suite.model import Case


def shared_prompt(case: Case) -> str:
    """Return the system prompt, followed by the instructions of the case's MCP servers."""
    instructions = instructions_of(offered.server for offered in case.every_tool)
    for piece, text in case.undone.items():
        if piece.kind is PieceKind.INSTRUCTIONS:
            instructions[piece] = text
    return "\n\n".join(filter(None, (case.system.text, *instructions.values())))
