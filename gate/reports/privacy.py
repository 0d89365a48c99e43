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
    *("verdict", "command", "sampling", "scored_by", "asked", "checks", "renamed_from"),
    *("kinds", "own_tools", "wrong_tools", "untested_tools"),
}
# Not `tools`: a schema names a field without holding its value, and must still compile.
_USER_DATA = ("metadata", "params")


def masked(results: Results, masker: Masker) -> Results:
    """Return the results with keys and personal data masked. The original is not changed."""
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
    """Mask only the keys. A baseline needs the rest of the setup intact, to run it again."""
    cleaned: Setup = _masked(setup, Masker(masker.secrets, personal=False))
    return cleaned


def _masked(value: Any, masker: Masker) -> Any:
    """Mask a value. What does not change is shared, so that a large run is not held twice."""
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
        old = getattr(value, name)
        if is_ours or not old:
            continue
        new = masker.value(old) if name in _USER_DATA else _masked(old, masker)
        if isinstance(value, MadeCall) and name == "arguments":
            new = _arguments(old, new, masker)
        if new is not old:
            if result is value:
                result = copy.copy(value)
            object.__setattr__(result, name, new)
    return result


def _arguments(raw: str, as_text: str, masker: Masker) -> str:
    """Mask a call's arguments as parsed JSON too, since escapes can hide a value in raw text."""
    if as_text == raw and "\\" not in raw and not masker.has_fields:
        return raw
    try:
        value = jsontext.loads(raw)
    except ValueError:
        return as_text
    hidden = masker.value(value)
    return as_text if hidden == value else jsontext.dumps(hidden)
