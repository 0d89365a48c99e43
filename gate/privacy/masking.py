"""Take keys and personal data out of text."""

import copy
import hashlib
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import Problem
from gate.core.patterns import SlowPattern, substitute
from gate.privacy import credentials
from gate.privacy.credentials import KEY
from gate.privacy.known_values import KnownValues, is_quoted
from gate.privacy.named_values import NamedValues, literals, unescaped
from gate.privacy.personal_data import Span, find_personal_data

HIDDEN_KEY = f"[{KEY}]"
_FIELD = "masked"  # the label for what `mask.fields` and `mask.patterns` find
_STEP = re.compile(r"[^.\[\]/]+")  # of a path such as `to.street`, `to[street]` or `/to/street`
_NAMES_ITS_NEIGHBOUR = ("name", "key", "field", "path")  # as in {"name": "street", "value": ...}
_LIKE_A_NAME = re.compile(r"[$@]?[^\W\d][\w-]*")
_LEAST_AMOUNT = 100  # anything less turns up in other text by chance
_YES_OR_NO = ("true", "false")
_SHORTEST_SECRET = 4
_OF_A_SCHEMA = ("$ref", "anyOf", "oneOf", "allOf", "enum", "description")
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_CONTRACT = ("enum", "const", "required", "type", "format", "name", "kind")
_PLAIN_WORD = re.compile(r"[A-Za-z_-]{1,20}\d{0,2}")


class Masker:
    """Replaces each value with a tag of its own, such as `[email:3f2a]`.

    The tag comes from a short hash, so that separate runs agree on it while it is far too short
    to identify anyone. Two values that would share a tag get a longer one. A secret is
    always `[key]`, since even a short hash would help to guess a password.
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
        self._secrets = _any_of(s for s in spellings if len(s) >= _SHORTEST_SECRET)
        self._personal = personal
        self._fields = frozenset(_last_name_in(field.lower()) for field in fields)
        self._named = NamedValues(sorted(self._fields)) if self._fields else None
        self._tool_names: set[str] = set()
        self._patterns = tuple(patterns)
        self._slow_pattern: str | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.lessons = 0  # what was masked before this last grew must be masked again
        self._learning = {_FIELD: KnownValues(), KEY: KnownValues()}
        self._known = list(self._learning.items())
        self._hidden: set[str] = set()
        self._value_by_tag: dict[str, str] = {}
        self._cache: dict[str, str] = {}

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

    def may_learn_from(self, text: str) -> bool:
        """Say quickly whether a text may name a field whose value is masked."""
        is_listed = self._named is not None and self._named.are_named_in(text)
        return is_listed or credentials.may_name_a_secret(text)

    def is_field(self, name: str) -> bool:
        """Say whether the value under a key or a path is masked."""
        return bool(_label_of(name, self._fields))

    def spare(self, tool_names: Iterable[str]) -> None:
        """Never learn these, though a call that is written as text has one under `name`."""
        self._tool_names.update(tool_names)

    def learn(self, value: Json, inside: str = "", *, in_prose: bool = False) -> None:
        """Note what the masked fields hold, so that it is masked wherever else it is quoted.

        Strings are searched for fields too. With `in_prose`, a line such as `name: Ada` counts.
        """
        if isinstance(value, dict):
            for key, item in value.items():
                if inside == _FIELD and _is_data(key):
                    self._remember(key, inside)
                self.learn(item, self._label_in(value, key, inside), in_prose=in_prose)
        elif isinstance(value, list):
            for item in value:
                self.learn(item, inside, in_prose=in_prose)
        elif inside and not isinstance(value, bool | None):
            for spelling in _spellings(value):
                self._remember(spelling, inside)
        elif isinstance(value, str) and self.may_learn_from(value):
            if parsed := _json_in(value):
                self.learn(parsed, in_prose=in_prose)
                return
            listed = self._named.spans(value, in_prose=in_prose) if self._named else ()
            for start, end, label in (*listed, *credentials.named_secrets(value)):
                self._remember(value[start:end].strip(), label)

    def reveals(
        self, said: Json, beyond: Iterable[str], *, body: Json = None, context: Json = None
    ) -> bool:
        """Say whether `said` holds something to mask that none of the texts in `beyond` holds.

        `body` is the protocol's own form of it, and `context` what it may quote a field from.
        The masker learns nothing from this, so any thread may ask.
        """
        trial = copy.copy(self)
        trial._start_afresh()
        trial._known = [*self._known, *trial._known]
        trial.learn([context, said], in_prose=True)
        trial.value(said)
        trial.definition(body)
        texts = list(beyond) if trial._hidden else []
        return not all(any(is_quoted(each, text) for text in texts) for each in trial._hidden)

    def text(self, text: str) -> str:
        masked = text if text in self._tool_names else self._cache.get(text)
        if masked is None:
            masked = self._cache[text] = self._mask(text)
        # Unchanged text is returned as the same object, so that callers need not copy it.
        return text if masked == text else masked

    def value(self, value: Json, inside: str = "") -> Json:
        """Mask data. `inside` is the label of the masked field that it stands in, if any."""
        if isinstance(value, dict):
            masked_items = {}
            for key in value:
                is_private = inside == _FIELD and _is_data(key)
                shown = self.value(key, inside) if is_private else self.text(key)
                label = self._label_in(value, key, inside)
                masked_items[shown] = self.value(self._without_login(value, key), label)
            return masked_items
        if isinstance(value, list):
            return [self.value(item, inside) for item in value]
        if value is None or (isinstance(value, bool) and inside != _FIELD):
            return value
        if inside == _FIELD or (inside and credentials.may_be_secret(str(value))):
            return self._tag_of(inside, str(value))
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def definition(
        self, value: Json, prose: Callable[[str], str] | None = None, under: str = ""
    ) -> Json:
        """Mask tools, or a diff of them. A schema names a field without holding its value."""
        if isinstance(value, dict):
            return {key: self._defined(value, key, prose) for key in value}
        if isinstance(value, list):
            return [self.definition(item, prose, under) for item in value]
        if not isinstance(value, str):
            return value
        names_a_field = self._named is not None and self._named.are_named_in(value)
        if prose is None and names_a_field:
            masked = self._hide(value, [])
        else:
            masked = (prose or self.text)(value)
        # Some password may be `postgres` too, but here that word is what a call must send.
        is_contract = under in _CONTRACT and _PLAIN_WORD.fullmatch(value)
        return value if is_contract and HIDDEN_KEY in masked else masked

    def quotation(self, text: str, path: str) -> str:
        """Mask each literal in words such as `string "5"`, if they are about a masked field."""
        label = _label_of(path, self._fields)
        spans = [Span(start, end, label) for start, end, _ in literals(text)] if label else []
        if label == KEY:
            spans = [each for each in spans if credentials.may_be_secret(text[slice(*each[:2])])]
        return self._tagged(text, spans)

    def tag(self, label: str, value: str) -> str:
        if label == KEY:
            return HIDDEN_KEY
        if value.lower() in _YES_OR_NO:
            value = ""  # with only two values, a tag of its own would give each away
        code = hashlib.sha256(jsontext.encode(value)).hexdigest()
        size = 4
        while self._value_by_tag.setdefault(f"{label}:{code[:size]}", value) != value:
            size += 1
        return f"[{label}:{code[:size]}]"

    def _tag_of(self, label: str, value: str) -> str:
        self._hidden.add(value)
        return self.tag(label, value)

    def _label_in(self, holder: JsonObject, key: str, inside: str) -> str:
        names = [holder.get(each) for each in _NAMES_ITS_NEIGHBOUR] if key == "value" else []
        labels = [_label_of(n, self._fields) for n in (key, *names) if isinstance(n, str)]
        labels.append(inside)
        if _FIELD in labels:
            return _FIELD
        return KEY if KEY in labels and not _holds_no_secret(holder, key) else ""

    def _defined(self, holder: JsonObject, key: str, prose: Callable[[str], str] | None) -> Json:
        item = self._without_login(holder, key)
        is_secret = isinstance(item, str) and credentials.is_secret_name(key)
        if is_secret and not _holds_no_secret(holder, key):
            return self.value(item, KEY)
        return self.definition(item, prose, key)

    def _without_login(self, holder: JsonObject, key: str) -> Json:
        """Give an item, and if it is the address of an MCP server, take the tokens out of it."""
        item = holder[key]
        is_anthropics = key == "url" and holder.get("type") == "url" and "name" in holder
        if not isinstance(item, str) or not (key == "server_url" or is_anthropics):
            return item
        tokens = credentials.tokens_in_address(item, 0, len(item), is_service=True)
        return self._tagged(item, list(tokens))

    def _remember(self, value: str, label: str) -> None:
        values = [value]
        if label == KEY:
            is_name = value.isalpha() and credentials.is_secret_name(value)
            if is_name or len(value) < _SHORTEST_SECRET or not credentials.may_be_secret(value):
                return
        elif value.startswith(("{", "[", "(")):
            values += [value[start:end] for start, end, _ in literals(value)]
        elif '"' in value:  # its end was in doubt, so it may stop at the first quote
            values.append(value.partition('"')[0].rstrip("\\"))
        for each in values:
            is_ordinary = each in self._tool_names or each.lower() in _YES_OR_NO
            if not is_ordinary and self._learning[label].add(each):
                self.lessons += 1
                self._cache.clear()

    def _mask(self, text: str) -> str:
        if ("\\u" in text or self.may_learn_from(text)) and (parsed := _json_in(text)):
            masked = self.value(parsed)
            if masked != parsed:
                return self._by_patterns(jsontext.dumps(masked))
            return self._hide(text, [])
        return self._hide(text, list(self._named.spans(text)) if self._named else [])

    def _hide(self, text: str, spans: list[Span]) -> str:
        """Hide the spans, and all that is private wherever it stands."""
        spans += credentials.find_secrets(text)
        if self._secrets:
            spans += (Span(*match.span(), KEY) for match in self._secrets.finditer(text))
        for label, known in self._known:
            spans += (Span(start, end, label) for start, end, _ in known.spans(text))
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
            tag = self._tag_of(label, unescaped(value) if label in (_FIELD, KEY) else value)
            pieces += [text[position:start], tag]
            position = end
        return "".join(pieces) + text[position:]


@lru_cache(maxsize=4096)
def _label_of(name: str, fields: frozenset[str]) -> str:
    """Give the label for a key or a path that names a masked field, or something inside one."""
    steps = [step.strip() for step in (name.lower(), *_STEP.findall(name.lower()))]
    if fields.intersection(steps):
        return _FIELD
    return KEY if any(map(credentials.is_secret_name, steps)) else ""


def _holds_no_secret(holder: JsonObject, key: str) -> bool:
    """Know a schema under a secret's name, and a `token` that is a piece of a model's text."""
    item = holder[key]
    if isinstance(item, dict):
        return str(item.get("type")).lower() in _TYPES or any(map(item.get, _OF_A_SCHEMA))
    return key == "token" and ("logprob" in holder or "logProbability" in holder)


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
            is_stricter = span.label == KEY or (span.label == _FIELD and last.label != KEY)
            label = span.label if is_stricter else last.label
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
