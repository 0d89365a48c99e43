"""Reduce a text to what `$like` compares."""

import re
import unicodedata

_SYMBOLS = "#%&*/\\@§‰′"  # Unicode files these under punctuation
_POWER = re.compile("[⁰¹²³⁴-⁹⁻]+")
_MINUS = re.compile(r"[\u2010-\u2013\u2212]|(?<=\d)\u2014(?=\d)")
_NUMBERS_IN_BRACKETS = re.compile(r"[\[({][-\d.,\s]+[\])}]")
_PADDED = re.compile(r",0\d")  # as in `(1,000)`, which is no list
_DIGITS_AND_COMMAS = re.compile(r"(?<!\d)\d+(?:[.,]\d+)+")
_THOUSANDS = re.compile(r"(?!0)\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"\d+(?:\.\d{3})*,\d+")
_ADDRESS = re.compile(r"(?<!\S)(?=\S*(?:\w@\w|://))\S*\w")
_MEANINGFUL_MARK = re.compile(
    r"(?<!\w)-|-(?!\w)"  # a sign, a flag or a minus, but no hyphen inside a word
    r"|(?<=\d)[-:](?=\d)"
    r"|(?<=\de)-(?=\d)|(?<=utc|gmt)-"  # the sign of an exponent, or of a time zone
    r"|\.(?=\.?[/\\])|(?<![^\s/\\*])\.(?=\w)"  # the dots of `../a`, `.env` and `*.py`
    r"|(?<![^\W\d])\.(?=\d)"  # a decimal point
    r"|!(?=[=~])|(?<!\w)!(?=[\w(])"  # negation
)
_OPERATOR = re.compile(r"[=+*/^<>|×÷]|\s-\s")
_MARKS_OF_A_FORMULA = "-()[]{}"


def plain_form(text: str) -> str:
    """Drop case, Unicode form, spaces and the punctuation of prose.

    Operators and symbols stay, and so does a break between two numbers.
    """
    text = unicodedata.normalize("NFKC", _POWER.sub(r"^\g<0>", text)).casefold()
    text = _NUMBERS_IN_BRACKETS.sub(_as_list, _MINUS.sub("-", text))
    text = _DIGITS_AND_COMMAS.sub(_without_commas, text)
    meaningful = {found.start() for found in _MEANINGFUL_MARK.finditer(text)}
    for address in _ADDRESS.finditer(text):
        inner = range(address.start() + 1, address.end())
        meaningful.update(index for index in inner if text[index] in "._-")
    symbols = _SYMBOLS + _MARKS_OF_A_FORMULA if _OPERATOR.search(text) else _SYMBOLS
    kept: list[str] = []
    after_break = False
    for index, char in enumerate(text):
        is_break = char.isspace() or unicodedata.category(char).startswith("P")
        if is_break and index not in meaningful and char not in symbols:
            after_break = True
            continue
        if after_break and kept and kept[-1].isdigit() and (char.isdigit() or char == "."):
            kept.append(" ")
        kept.append(char)
        after_break = False
    return "".join(kept)


def _as_list(found: re.Match[str]) -> str:
    return found[0] if _PADDED.search(found[0]) else found[0].replace(",", ", ")


def _without_commas(found: re.Match[str]) -> str:
    """Read a comma between digits as a mark of thousands, a decimal point, or else a break."""
    if _THOUSANDS.fullmatch(found[0]):
        return found[0].replace(",", "")
    return found[0].replace(",", "." if _DECIMAL_COMMA.fullmatch(found[0]) else " ")
