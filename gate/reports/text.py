"""Keep other people's text as text, wherever it is shown."""

import re

# Control characters, lone surrogates, line separators, and the marks that reorder text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COMMAND = re.compile(r"(?m)^(\s*):(?=:)|#(?=#(?:vso)?\[|#teamcity\[)")
_CODE_SPAN = re.compile(r"`([^`]+)`")
# Anything that markdown or GitHub could turn into markup, a link, a mention or a reference.
_ACTIVE = re.compile(r"\S*(?:[@#<>\[\]*_~|$&\\`]|://|www\.|:\w+:|(?i:gh-)\d|\b[0-9a-f]{7,40}\b)\S*")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def for_log(text: str) -> str:
    """Escape `::command::` and `##[command]`, which a CI runner would obey."""
    return _COMMAND.sub(lambda match: f"{match[0]}\\", printable(text))


def code(text: str) -> str:
    text = one_line(text)
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " if len(ticks) > 1 or not text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fenced(text: str, language: str = "") -> str:
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}{language}\n{printable(text)}\n{ticks}"


def prose(text: str) -> str:
    """Make a sentence safe as markdown: its code spans stay, and no other markup can act."""
    parts = _CODE_SPAN.split(one_line(text))
    pieces: list[str] = []
    for index, part in enumerate(parts):
        is_code = index % 2 == 1
        piece = code(part) if is_code else _defused(part)
        # Two spans that touch would read as one with a longer fence.
        if piece.startswith("`") and "".join(pieces).endswith("`"):
            pieces.append(" ")
        pieces.append(piece)
    return "".join(pieces)


def cell(markdown: str) -> str:
    return re.sub(r"(\\*)\|", lambda match: f"{match[1] * 2}\\|", markdown)


def _defused(text: str) -> str:
    return re.sub(r"\S+", lambda word: code(word[0]) if _ACTIVE.match(word[0]) else word[0], text)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
