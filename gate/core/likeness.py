"""Reduce a text to what `$like` compares."""

import re
import unicodedata

_SYMBOLS = "#%&*/\\@§‰′"  # Unicode files these under punctuation
_POWER = re.compile("[⁰¹²³⁴-⁹⁻]+")
_MINUS = re.compile(r"[\u2010-\u2013\u2212]|(?<=\d)\u2014(?=\d)")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_MEANINGFUL_MARK = re.compile(
    r"(?<!\w)-|-(?!\w)"  # a sign, a flag or a minus, but no hyphen inside a word
    r"|(?<=\d)[-:](?=\d)"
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
    text = _DECIMAL_COMMA.sub(".", _THOUSANDS_COMMA.sub("", _MINUS.sub("-", text)))
    meaningful = {found.start() for found in _MEANINGFUL_MARK.finditer(text)}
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
