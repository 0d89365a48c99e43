"""Take keys and personal data out of text."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import quote

from gate.core import jsontext
from gate.core.chat import Json


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _always(text: str) -> bool:
    """Accept any match but an empty one, for patterns that need no further check."""
    return text != ""


def _is_card(text: str) -> bool:
    digits = [int(d) for d in reversed(_digits(text))]
    total = sum(digits[::2]) + sum(sum(divmod(d * 2, 10)) for d in digits[1::2])
    return 13 <= len(digits) <= 19 and (total % 10 == 0 or bool(_CARD_GROUPS.fullmatch(text)))


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(char, 36)) for char in plain[4:] + plain[:4])) % 97 == 1


def _is_phone(text: str) -> bool:
    return 8 <= len(_digits(text)) <= 15


def _is_kazakh_iin(text: str) -> bool:
    return 1 <= int(text[2:4]) <= 12 and 1 <= int(text[4:6]) <= 31


_CARD_GROUPS = re.compile(r"\d{4}([ -]\d{4}){3}")
# A value may follow an escaped line break, as in the raw text of JSON.
_START = r"(?:(?<![\w.+-])|(?<=\\[nrt]))"
_END = r"(?![\w]|[.-]\d)"
_EMAIL = re.compile(
    r"(?:(?<![\w.%+\\-])|(?<=\\[nrt\\]))[\w.%+-]{1,64}(?:@|\\u0040|%40)(?:[\w-]{1,63}\.){1,8}"
    r"[^\W\d_]{2,24}"
)
_NUMBERS: tuple[tuple[str, re.Pattern[str], Callable[[str], bool]], ...] = tuple(
    (label, re.compile(f"{_START}(?:{pattern}){_END}"), test)
    for label, pattern, test in (
        ("iban", r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?", _is_iban),
        ("card", r"[2-6]\d{12,18}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}", _is_card),
        ("id", r"\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|\d{3}-\d{3}-\d{3}[ -]\d\d", _always),
        ("id", r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|\d{4} \d{4} \d{4}|\d{17}[\dX]", _always),
        ("id", r"\d{12}", _is_kazakh_iin),
        ("phone", r"\+\d(?:[ .()-]{0,2}\d){7,14}", _is_phone),
        ("phone", r"(?:[18][ -]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d\d[ -]?\d\d", _always),
        ("phone", r"0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4}|8[79]\d{9}", _always),
    )
)
_MAY_HOLD_NUMBER = re.compile(r"\d(?:[ .()-]{0,2}\d){5}")
_KEY_SHAPED = re.compile(r"\b(?:sk-|gsk_|ghp_|ghs_|github_pat_|AIza)[\w-]{20,}")


class Masker:
    """Replaces each value with a tag of its own, such as `[email:3f2a]`.

    The tag comes from a short hash, so that separate runs agree on it while it is far too short
    to identify anyone. Two values that would share a tag get a longer one.
    """

    def __init__(
        self,
        secrets: Iterable[str] = (),
        *,
        personal: bool = True,
        fields: Iterable[str] = (),
        patterns: Iterable[str] = (),
    ) -> None:
        self.secrets = tuple(secrets)
        spellings = {
            s for key in self.secrets for s in (key, quote(key, ""), json.dumps(key)[1:-1])
        }
        self._secrets = _any_of(s for s in spellings if len(s) >= 4)
        self._personal = personal
        self._fields = frozenset(fields)
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._field_values: set[str] = set()
        self._field_pattern: re.Pattern[str] | None = None
        self._in_json = re.compile(
            rf'("(?:{"|".join(map(re.escape, self._fields))})"\s*:\s*)'
            r'("(?:[^"\\]|\\.)*"?|-?\d[\d.]*)'
        )
        self._value_by_tag: dict[str, str] = {}
        self._cache: dict[str, str] = {}

    @property
    def has_fields(self) -> bool:
        return bool(self._fields)

    def learn(self, value: Json, inside_field: bool = False) -> None:
        """Note what the masked fields hold, so that it is masked wherever else it is quoted."""
        if not self._fields:
            return
        if isinstance(value, dict):
            for key, item in value.items():
                self.learn(item, inside_field or key in self._fields)
        elif isinstance(value, list):
            for item in value:
                self.learn(item, inside_field)
        elif inside_field and not isinstance(value, bool | None) and len(str(value)) > 2:
            self._field_values |= {str(value), jsontext.dumps(str(value))[1:-1]}
            self._field_pattern = None
            self._cache.clear()

    def text(self, text: str) -> str:
        masked = self._cache.get(text)
        if masked is None:
            masked = self._cache[text] = self._mask(text)
        # Unchanged text is returned as the same object, so that callers need not copy it.
        return text if masked == text else masked

    def value(self, value: Json, inside_field: bool = False) -> Json:
        if isinstance(value, dict):
            return {
                self.text(key): self.value(item, inside_field or key in self._fields)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.value(item, inside_field) for item in value]
        if isinstance(value, bool | None):
            return value
        if inside_field:
            return self.tag("masked", str(value))
        masked = self.text(str(value)) if not isinstance(value, float) else str(value)
        return value if masked == str(value) else masked

    def tag(self, label: str, value: str) -> str:
        code = hashlib.sha256(jsontext.encode(value)).hexdigest()
        size = 4
        while self._value_by_tag.setdefault(f"{label}:{code[:size]}", value) != value:
            size += 1
        return f"[{label}:{code[:size]}]"

    def _mask(self, text: str) -> str:
        if self._secrets:
            text = self._secrets.sub("[key]", text)
        text = _KEY_SHAPED.sub("[key]", text)
        if text.lstrip()[:1] in ("{", "[") and any(field in text for field in self._fields):
            with suppress(ValueError):  # JSON in a string, as arguments and results are
                return jsontext.dumps(self.value(jsontext.loads(text)))
        if self._fields:
            text = self._in_json.sub(self._field_in_json, text)
            if self._field_pattern is None:
                self._field_pattern = _any_of(self._field_values)
        for pattern in filter(None, (self._field_pattern, *self._patterns)):
            text = self._replace(text, "masked", pattern, _always)
        if not self._personal:
            return text
        if "@" in text or "u0040" in text or "%40" in text:
            text = self._replace(text, "email", _EMAIL, _always)
        if _MAY_HOLD_NUMBER.search(text):
            for label, pattern, test in _NUMBERS:
                text = self._replace(text, label, pattern, test)
        return text

    def _field_in_json(self, match: re.Match[str]) -> str:
        tag = self.tag("masked", match[2].strip('"'))
        return f'{match[1]}"{tag}"'

    def _replace(
        self, text: str, label: str, pattern: re.Pattern[str], test: Callable[[str], bool]
    ) -> str:
        return pattern.sub(lambda m: self.tag(label, m[0]) if test(m[0]) else m[0], text)


def _any_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """Build a pattern for any of the words, longest first. A short word must stand alone."""
    parts = [
        re.escape(word) if len(word) >= 8 else rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        for word in sorted(words, key=len, reverse=True)
    ]
    return re.compile("|".join(parts)) if parts else None
