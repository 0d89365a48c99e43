"""Find personal data by its shape and its checksum, and leave ordinary values alone."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import NamedTuple

# Scripts that are written without spaces, so that a value may touch the words around it.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af"


class Span(NamedTuple):
    """A stretch of text to hide, and the word for its tag."""

    start: int
    end: int
    label: str = "masked"


def find_personal_data(text: str) -> Iterator[Span]:
    """Find addresses and personal numbers. The spans may overlap."""
    if not text.isascii():
        text = text.translate(_ASCII_TWINS)
    if "@" in text or "u0040" in text or "%40" in text:
        for match in re.finditer(_EMAIL, text):
            if match["ending"].lower() not in _FILE_ENDINGS:
                yield Span(*match.span(), "email")
    if _MAY_HOLD_NUMBER.search(text):
        yield from _numbers(text)


def _numbers(text: str) -> Iterator[Span]:
    for label, pattern, length_of in _number_shapes():
        position = 0
        while match := pattern.search(text, position):
            length = length_of(match[0])
            if length:
                yield Span(match.start(), match.start() + length, label)
            position = match.start() + max(length, 1)


def _digits(text: str) -> str:
    return "".join(str(int(char)) for char in text if char.isdecimal())


def _is_valid(standard: str, number: str) -> bool:
    """Ask python-stdnum, which is loaded only once a number has the right shape."""
    return bool(import_module(f"stdnum.{standard}").is_valid(number))


def _checked(standard: str, text: str) -> int:
    return len(text) if _is_valid(standard, text) else 0


def _card(text: str) -> int:
    digits = _digits(text)
    if not re.fullmatch(_ISSUED_CARD, digits):
        return 0
    # Printed as on a card, a number with one wrong digit still gives the real one away.
    is_printed = re.fullmatch(r"\d{4}( \d{4}){3}", text)
    return len(text) if is_printed or _is_valid("luhn", digits) else 0


def _iban(text: str) -> int:
    """Drop words from the end until the checksum fits, since `EUR` looks like one more group."""
    while len(text) >= 15:
        if _is_valid("iso7064.mod_97_10", (text[4:] + text[:4]).replace(" ", "").upper()):
            is_known = import_module("stdnum.iban").is_valid(text, check_country=False)
            if is_known or text.isupper():
                return len(text)
        text = text.rpartition(" ")[0]
    return 0


def _chinese_id(text: str) -> int:
    """Go by the checksum alone, since the lists of districts are never whole."""
    return _checked("iso7064.mod_11_2", text.upper())


def _kazakh_id(text: str) -> int:
    *body, last = map(int, text)
    for shift in (0, 2):
        check = sum(digit * ((at + shift) % 11 + 1) for at, digit in enumerate(body)) % 11
        if check < 10:
            return len(text) if check == last else 0
    return 0


def _international_phone(text: str) -> int:
    if re.fullmatch(r"\+\d+\.\d+(?:[ -]+\d+\.\d+)*|\+\d{1,3}(?: \d{3})+(?:\.\d\d)", text):
        return 0  # an amount or a coordinate
    fewest = 10 if re.fullmatch(r"\+\d+|\+\d{1,3}(?: \d{3})+", text) else 8
    return len(text) if len(_digits(text)) >= fewest else 0


# In raw JSON or in an address, what comes before a value may be written as an escape.
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[23][0-9A-F])"
# A number with a strong checksum may touch a word. Another one may be part of an id there.
_NOT_IN_A_NUMBER = rf"(?:(?<!\d)(?<!\d[.-])|{_AFTER_ESCAPE})"
_NOT_IN_AN_ID = rf"(?:(?<![A-Za-z\d_+])(?<!\d\.)(?<![A-Za-z\d]-)|(?i:(?<=tel-))|{_AFTER_ESCAPE})"
_END = r"(?![A-Za-z\d]|[.-]\d)"
_MONTH_AND_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_ISSUED_CARD = (
    r"4\d{15}(?:\d{3})?|(?:5\d|6\d|35|2[3-7]|22|86|98)\d{14}|3[47]\d{13}|3[0689]\d{12}|62\d{15,17}"
)


@cache
def _number_shapes() -> list[tuple[str, re.Pattern[str], Callable[[str], int]]]:
    """List each kind's label, its shape, and a check that says how much of a match is one."""
    distinct: list[tuple[str, str, Callable[[str], int]]] = [
        ("iban", r"[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Za-z0-9]{1,3})?", _iban),
        ("id", rf"[1-8]\d{{5}}(?:19|20)\d\d{_MONTH_AND_DAY}\d{{3}}[\dXx]", _chinese_id),
        ("card", r"\d{4}(?:[ -]\d{4}){3}[ -]\d{3}", _card),
        ("card", r"\d{14,19}|\d{4}(?:[ .-]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}", _card),
        ("phone", r"\+[1-9](?:[ .()-]{0,2}\d){7,14}", _international_phone),
    ]
    common: list[tuple[str, str, Callable[[str], int]]] = [
        ("id", r"\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|\d{3}-\d{3}-\d{3}[ -]\d\d", len),
        ("id", r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]", len),
        ("id", r"(?<!\d{4} )\d{4} \d{4} \d{4}(?! \d{4})", partial(_checked, "in_.aadhaar")),
        ("id", rf"\d\d{_MONTH_AND_DAY}[0-6]\d{{5}}", _kazakh_id),
        ("phone", r"(?:[18][ -]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d\d[ -]?\d\d", len),
        ("phone", r"0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4}|8[79]\d{9}", len),
        ("phone", r"1[3-9]\d[ -]\d{4}[ -]\d{4}", len),
        # Eleven bare digits are a Chinese mobile number only beside Chinese text.
        ("phone", r"(?:(?<=[\u4e00-\u9fff])|(?<=[\u4e00-\u9fff][: ]))1[3-9]\d{9}", len),
    ]
    return [
        (label, re.compile(f"{start}(?:{shape}){_END}"), check)
        for start, shapes in ((_NOT_IN_A_NUMBER, distinct), (_NOT_IN_AN_ID, common))
        for label, shape, check in shapes
    ]


_MAY_HOLD_NUMBER = re.compile(r"\d(?:[ .()-]{0,2}\d){5}")
_LETTER = rf"[^\W{UNSPACED}]"
_SPACED_NAME = rf"(?:(?<!{_LETTER})(?<!\\)|(?<=\\[nrt\\]))(?:{_LETTER}|[.%+-]){{1,64}}"
# Nothing shows where such a name starts, so the words before it may be masked too.
_UNSPACED_NAME = rf"(?:(?=\w)[{UNSPACED}]|·){{1,12}}"
_EMAIL = (
    rf"(?:{_SPACED_NAME}|{_UNSPACED_NAME})(?:@|\\u0040|%40)"
    rf"(?:[\w-]{{1,63}}\.){{1,8}}(?P<ending>[^\W\d_{UNSPACED}]{{2,24}}|中国|한국)"
)
# What follows `@2x` or `@1.2.3` in a file's name. None of these is a top-level domain.
_FILE_ENDINGS = {
    *("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "heic", "bmp", "tiff", "pdf"),
    *("js", "mjs", "ts", "css", "json", "yaml", "yml", "html", "xml", "txt", "csv", "log"),
    *("tgz", "gz", "tar", "whl", "jar", "mp", "wav", "webm", "service", "socket", "timer"),
}
# One character for one, so that positions hold.
_ASCII_TWINS = {
    **dict.fromkeys([0xA0, *range(0x2000, 0x200C), 0x202F, 0x2060, 0x3000], " "),
    **dict.fromkeys([*range(0x2010, 0x2015), 0x2212], "-"),
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
}
