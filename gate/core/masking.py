"""Take keys and personal data out of text."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem
from gate.core.known_values import KnownValues
from gate.core.named_values import NamedValues, literals, unescaped
from gate.core.patterns import SlowPattern, substitute
from gate.core.personal_data import Span, find_personal_data

_KEY_SHAPED = re.compile(r"\b(?:sk-|gsk_|ghp_|ghs_|github_pat_|AIza)[\w-]{20,}", re.ASCII)
_STEP = re.compile(r"[^.\[\]/]+")  # of a path such as `to.street`, `to[street]` or `/to/street`
_NAMES_ITS_NEIGHBOUR = ("name", "key", "field", "path")  # as in {"name": "street", "value": ...}
_LIKE_A_NAME = re.compile(r"[$@]?[^\W\d][\w-]*")
_LEAST_AMOUNT = 100  # anything less turns up in other text by chance
_YES_OR_NO = ("true", "false")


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
        self._fields = frozenset(_last_name_in(field.lower()) for field in fields)
        self._named = NamedValues(sorted(self._fields)) if self._fields else None
        self._known = KnownValues()
        self._tool_names: set[str] = set()
        self._patterns = tuple(patterns)
        self._slow_pattern: str | None = None
        self._value_by_tag: dict[str, str] = {}
        self._cache: dict[str, str] = {}

    @property
    def has_fields(self) -> bool:
        return bool(self._fields)

    @property
    def notices(self) -> list[Problem]:
        """What the user must know about the masking so far."""
        if self._slow_pattern is None:
            return []
        message = (
            f"the pattern `{self._slow_pattern}` in `mask.patterns` ran out of time, "
            "so the texts that it could not search are hidden whole"
        )
        return [Problem(message, "rewrite it without a repeat inside a repeat")]

    def is_field(self, name: str) -> bool:
        """Say whether a key or a path names a masked field, or something inside one."""
        if not self._fields:
            return False
        name = name.lower()
        return any(step.strip() in self._fields for step in (name, *_STEP.findall(name)))

    def spare(self, tool_names: Iterable[str]) -> None:
        """Never learn these, though a call that is written as text has one under `name`."""
        self._tool_names.update(tool_names)

    def learn(self, value: Json, inside_field: bool = False, *, in_prose: bool = False) -> None:
        """Note what the masked fields hold, so that it is masked wherever else it is quoted.

        Strings are searched for fields too. With `in_prose`, a line such as `name: Ada` counts.
        """
        if self._named is None:
            return
        if isinstance(value, dict):
            for key, item in value.items():
                if inside_field and _is_data(key):
                    self._remember(key)
                self.learn(item, inside_field or self._is_field_in(value, key), in_prose=in_prose)
        elif isinstance(value, list):
            for item in value:
                self.learn(item, inside_field, in_prose=in_prose)
        elif inside_field and not isinstance(value, bool | None):
            for spelling in _spellings(value):
                self._remember(spelling)
        elif isinstance(value, str) and self._named.are_named_in(value):
            if parsed := _json_in(value):
                self.learn(parsed, in_prose=in_prose)
                return
            for start, end, _ in self._named.spans(value, in_prose=in_prose):
                self._remember(value[start:end].strip())

    def text(self, text: str) -> str:
        masked = self._cache.get(text)
        if masked is None:
            masked = self._cache[text] = self._mask(text)
        # Unchanged text is returned as the same object, so that callers need not copy it.
        return text if masked == text else masked

    def value(self, value: Json, inside_field: bool = False) -> Json:
        if isinstance(value, dict):
            masked_items = {}
            for key, item in value.items():
                shown = self.value(key, True) if inside_field and _is_data(key) else self.text(key)
                masked_items[shown] = self.value(
                    item, inside_field or self._is_field_in(value, key)
                )
            return masked_items
        if isinstance(value, list):
            return [self.value(item, inside_field) for item in value]
        if value is None or (isinstance(value, bool) and not inside_field):
            return value
        if inside_field:
            return self.tag("masked", str(value))
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def definition(self, value: Json) -> Json:
        """Mask tools, or a diff of them. A schema names a field without holding its value."""
        if isinstance(value, dict):
            return {key: self.definition(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.definition(item) for item in value]
        if not isinstance(value, str):
            return value
        if self._named and self._named.are_named_in(value):
            return self._hide(self._without_keys(value), [])
        return self.text(value)

    def quotation(self, text: str) -> str:
        """Mask each literal in words about a field's value, such as `string "5"`."""
        return self._tagged(text, list(literals(text)))

    def tag(self, label: str, value: str) -> str:
        if value.lower() in _YES_OR_NO:
            value = ""  # with only two values, a tag of its own would give each away
        code = hashlib.sha256(jsontext.encode(value)).hexdigest()
        size = 4
        while self._value_by_tag.setdefault(f"{label}:{code[:size]}", value) != value:
            size += 1
        return f"[{label}:{code[:size]}]"

    def _is_field_in(self, holder: JsonObject, key: str) -> bool:
        names = [holder.get(each) for each in _NAMES_ITS_NEIGHBOUR] if key == "value" else []
        return self.is_field(key) or any(isinstance(n, str) and self.is_field(n) for n in names)

    def _remember(self, value: str) -> None:
        values = [value]
        if value.startswith(("{", "[", "(")):
            values += [value[start:end] for start, end, _ in literals(value)]
        elif '"' in value:  # its end was in doubt, so it may stop at the first quote
            values.append(value.partition('"')[0].rstrip("\\"))
        for each in values:
            is_ordinary = each in self._tool_names or each.lower() in _YES_OR_NO
            if not is_ordinary and self._known.add(each):
                self._cache.clear()

    def _without_keys(self, text: str) -> str:
        if self._secrets:
            text = self._secrets.sub("[key]", text)
        return _KEY_SHAPED.sub("[key]", text)

    def _mask(self, text: str) -> str:
        text = self._without_keys(text)
        names_a_field = self._named is not None and self._named.are_named_in(text)
        if (names_a_field or "\\u" in text) and (parsed := _json_in(text)):
            masked = self.value(parsed)
            if masked != parsed:
                return self._by_patterns(jsontext.dumps(masked))
            return self._hide(text, [])
        return self._hide(text, list(self._named.spans(text)) if self._named else [])

    def _hide(self, text: str, spans: list[Span]) -> str:
        """Hide the spans, and all that is private wherever it stands."""
        spans += self._known.spans(text)
        if self._personal:
            spans += find_personal_data(text)
        return self._tagged(text, spans + self._pattern_spans(text))

    def _by_patterns(self, text: str) -> str:
        return self._tagged(text, self._pattern_spans(text))

    def _pattern_spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        for pattern in self._patterns:
            try:
                spans += _matches(pattern, text)
            except SlowPattern:
                self._slow_pattern = pattern
                return [Span(0, len(text))]
        return spans

    def _tagged(self, text: str, spans: list[Span]) -> str:
        pieces, position = [], 0
        for start, end, label in _merged(spans):
            value = text[start:end]
            tag = self.tag(label, unescaped(value) if label == "masked" else value)
            pieces += [text[position:start], tag]
            position = end
        return "".join(pieces) + text[position:]


def _last_name_in(field: str) -> str:
    """A field is masked at any depth, so of a path such as `to.street` only the end counts."""
    names = [step for step in _STEP.findall(field) if step != "*" and not step.isdecimal()]
    return names[-1].strip() if names else field


def _is_data(key: str) -> bool:
    """Say whether a key is itself a value, as in a map from addresses to counts."""
    return not _LIKE_A_NAME.fullmatch(key)


def _spellings(value: Json) -> list[str]:
    """Parsing loses how a number was written, and prose writes an amount in its own way."""
    spellings = [str(value)]
    if isinstance(value, float) and abs(value) >= _LEAST_AMOUNT:
        spellings += [f"{value:.2f}", spellings[0].removesuffix(".0")]
    return spellings


def _matches(pattern: str, text: str) -> list[Span]:
    spans = []

    def note(match: Json) -> str:
        if match[0]:
            spans.append(Span(*match.span()))
        return ""

    substitute(pattern, note, text)
    return spans


def _merged(spans: list[Span]) -> list[Span]:
    """Join the spans that overlap, so that hiding one never leaves half of another."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        else:
            last = merged[-1]
            label = "masked" if span.label == "masked" else last.label
            merged[-1] = Span(last.start, max(last.end, span.end), label)
    return merged


def _json_in(text: str) -> Json:
    """Parse an object or array that is held in a string, as arguments are. Else give None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return jsontext.loads(text)
    return None


def _any_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """Build a pattern for any of the words, longest first. A short word must stand alone."""
    parts = [
        re.escape(word) if len(word) >= 8 else rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        for word in sorted(words, key=len, reverse=True)
    ]
    return re.compile("|".join(parts)) if parts else None
