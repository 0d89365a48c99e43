"""Tell a text's language offline, and say nothing where the text is too short to tell."""

import re
import unicodedata
from functools import cache

_FEWEST_LETTERS = 16
# CLD2 still uses some codes that ISO has replaced.
_CLD_CODES = {"he": "iw", "jv": "jw", "nb": "no", "fil": "tl"}
_SCRIPTS = {
    **dict.fromkeys(("ru", "uk", "be", "bg", "mk", "kk", "ky", "tg"), "CYRILLIC"),
    **dict.fromkeys(("en", "de", "fr", "es", "it", "pt", "nl", "pl", "tr", "sv", "cs"), "LATIN"),
    **{"ar": "ARABIC", "fa": "ARABIC", "iw": "HEBREW", "el": "GREEK", "hi": "DEVANAGARI"},
    **{"zh": "CJK", "ko": "HANGUL", "th": "THAI"},
}
_NOT_PROSE = re.compile(r"(?s)```.*?```|`[^`\n]*`|https?://\S+")


@cache
def known_codes() -> frozenset[str]:
    """Return the detectable languages. Raises `ImportError` where pycld2 has no wheel."""
    import pycld2

    detected = set(pycld2.DETECTED_LANGUAGES)
    return frozenset(code for name, code in pycld2.LANGUAGES if name in detected) | {*_CLD_CODES}


def base_code(code: str) -> str:
    return re.split("[-_]", code)[0].lower()


def is_in(text: str, code: str) -> tuple[bool | None, str]:
    """Return whether the text is in this language (None if unsure), and what it seems to be in."""
    import pycld2

    wanted = _CLD_CODES.get(base_code(code), base_code(code))
    prose = "".join(c if c.isprintable() else " " for c in _NOT_PROSE.sub(" ", text[:20_000]))
    scripts = [unicodedata.name(char, "?").split()[0] for char in prose if char.isalpha()]
    size = sum(
        3 if script in ("CJK", "HIRAGANA", "KATAKANA", "HANGUL") else 1 for script in scripts
    )
    # The hint settles near neighbours, such as Spanish and Galician, in the case's favour.
    for hint in ({}, {"hintLanguage": wanted}):
        reliable, _, found = pycld2.detect(prose, isPlainText=True, **hint)
        name, seen = found[0][0].title(), base_code(found[0][1])
        if seen == wanted:
            if reliable and not hint:
                return True, name
            return None, name
    if size >= _FEWEST_LETTERS and reliable and seen != "un":
        return False, name
    if size >= _FEWEST_LETTERS // 2 and wanted in _SCRIPTS and _SCRIPTS[wanted] not in scripts:
        return False, "another script"
    return None, name
