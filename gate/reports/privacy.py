"""Mask a run's results, once they have been graded."""

import copy
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from gate.core import jsontext
from gate.core.masking import Masker
from gate.core.results import Blame, MadeCall, Results, Setup

# Our own words, and the names that a command or a baseline must be able to find again.
_AS_THEY_ARE = {
    *("id", "file", "kind", "status", "role", "rule", "target", "digest", "digests", "signature"),
    *("removed", "not_selected", "unmentioned", "tally", "usage", "breaks", "stability", "change"),
    *("only_when", "piece", "capability", "rules_in_force", "edits", "suite"),
    *("verdict", "command", "sampling"),
}
# Not `tools`: a schema names a field without holding its value, and must still compile.
_USER_DATA = ("metadata", "params")


def masked(results: Results, masker: Masker) -> Results:
    for target in results.targets:
        for call in (call for trial in target.trials() for call in trial.calls):
            with suppress(ValueError):
                if masker.has_fields:
                    masker.learn(jsontext.loads(call.arguments))
    copied: Results = _masked(results, masker)
    for original, target in zip(results.targets, copied.targets, strict=True):
        target.name = original.name
    for broken, rule in zip(results.broken_rules, copied.broken_rules, strict=True):
        rule.cases = broken.cases
    return copied


def without_keys(setup: Setup, masker: Masker) -> Setup:
    """For a baseline, which must keep the rest as it is in order to put it back."""
    cleaned: Setup = _masked(setup, Masker(masker.secrets, personal=False))
    return cleaned


def _masked(value: Any, masker: Masker) -> Any:
    """The same object if nothing in it changes, so that a large run is not held twice."""
    if isinstance(value, str):
        return masker.text(value)
    if isinstance(value, list):
        items = [_masked(item, masker) for item in value]
        return items if any(a is not b for a, b in zip(items, value, strict=True)) else value
    if isinstance(value, dict):
        return {key: _masked(item, masker) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    result = value
    for name in type(value).__slots__:  # type: ignore[union-attr]
        is_ours = name in _AS_THEY_ARE or (name == "cause" and isinstance(value, Blame))
        if (old := getattr(value, name)) and not is_ours:
            new = masker.value(old) if name in _USER_DATA else _masked(old, masker)
            if isinstance(value, MadeCall) and name == "arguments":
                new = _arguments(old, new, masker)
            if new is not old:
                result = copy.copy(value) if result is value else result
                object.__setattr__(result, name, new)
    return result


def _arguments(raw: str, as_text: str, masker: Masker) -> str:
    """Raw text stays raw unless it must change; escapes could otherwise hide a value."""
    if as_text == raw and "\\" not in raw and not masker.has_fields:
        return raw
    try:
        value = jsontext.loads(raw)
    except ValueError:
        return as_text
    hidden = masker.value(value)
    return as_text if hidden == value else jsontext.dumps(hidden)
