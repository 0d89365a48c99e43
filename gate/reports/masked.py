"""Mask a run's results, once they have been graded."""

import copy
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from gate.core import jsontext
from gate.core.judgement import Change, Judgement
from gate.core.kinds import FindingKind
from gate.core.run import Blame
from gate.core.snapshot import Snapshot
from gate.core.trials import Finding, MadeCall, TranscriptEntry, Trial
from gate.privacy.masking import Masker

# Our own words, and the names that a command or a baseline must be able to find again.
_AS_THEY_ARE = {
    *("id", "file", "kind", "status", "role", "rule", "target", "digest", "digests", "signature"),
    *("removed", "not_selected", "unmentioned", "tally", "usage", "breaks", "stability", "change"),
    *("only_when", "piece", "capability", "rules_in_force", "edits", "suite"),
    *("verdict", "command", "sampling", "scored_by", "asked", "checks", "renamed_from"),
    *("kinds", "own_tools", "wrong_tools", "untested_tools", "case_ids", "app", "app_did"),
}
_USER_DATA = ("metadata", "params")
# A schema names a field without holding its value, and must still compile.
_DEFINITIONS = {(Snapshot, "tools"), (Change, "diff"), (Blame, "diff"), (Blame, "lines")}


def learn_fields(results: Judgement, masker: Masker) -> None:
    """Show the masker every place in the results where a masked field may have a value."""
    for target in results.targets:
        masker.spare(target.setup.tools)
    for target in results.targets:
        for trial in target.trials():
            said = [trial.text, *(entry.text for entry in trial.conversation)]
            masker.learn([*said, *(call.arguments for call in trial.calls)], in_prose=True)
            masker.learn(trial.error)


def masked(results: Judgement, masker: Masker) -> Judgement:
    """Return the results with keys and personal data masked. The original is not changed."""
    learn_fields(results, masker)
    copied: Judgement = _masked(results, masker)
    names = (target.name for target in results.targets)
    targets = [replace(t, name=name) for t, name in zip(copied.targets, names, strict=True)]
    pairs = zip(copied.broken_rules, results.broken_rules, strict=True)
    broken = [replace(rule, cases=original.cases) for rule, original in pairs]
    return with_notices(replace(copied, targets=targets, broken_rules=broken), masker)


def masked_entries(entries: list[TranscriptEntry], masker: Masker) -> list[TranscriptEntry]:
    return [_masked(entry, masker) for entry in entries]


def masked_trial(trial: Trial, masker: Masker) -> Trial:
    copied: Trial = _masked(trial, masker)
    return copied


def with_notices(results: Judgement, masker: Masker) -> Judgement:
    fresh = [notice for notice in masker.notices if notice not in results.notices]
    return replace(results, notices=[*results.notices, *fresh])


def without_keys(setup: Snapshot, masker: Masker) -> Snapshot:
    """Mask only the keys. A baseline needs the rest of the setup intact, to run it again."""
    cleaned: Snapshot = _masked(setup, Masker(masker.secrets, personal=False))
    return cleaned


def _masked(value: Any, masker: Masker) -> Any:
    """Mask a value. What does not change is shared, so that a large run is not held twice."""
    if isinstance(value, str):
        return masker.text(value)
    if isinstance(value, list):
        items = [_masked(item, masker) for item in value]
        return items if any(a is not b for a, b in zip(items, value, strict=True)) else value
    if isinstance(value, dict):
        entries = {key: _masked(item, masker) for key, item in value.items()}
        return value if entries == value else entries
    kind: type = type(value)
    if kind is Finding:
        value = _without_quoted_field(value, masker)
    result = value
    for name in _maskable_fields(kind):
        old = getattr(value, name)
        if not old:
            continue
        if name in _USER_DATA:
            new = masker.value(old)
        elif (kind, name) in _DEFINITIONS:
            new = masker.definition(old)
        elif kind is MadeCall and name == "arguments":
            new = _arguments(old, masker.text(old), masker)
        else:
            new = _masked(old, masker)
        if new is not old:
            if result is value:
                result = copy.copy(value)
            object.__setattr__(result, name, new)
    return result


@cache
def _maskable_fields(kind: type) -> tuple[str, ...]:
    """Name the fields of a class that may hold text from a user or a model."""
    if not is_dataclass(kind):
        return ()
    ours = _AS_THEY_ARE | {"cause"} if kind is Blame else _AS_THEY_ARE
    numbers = (bool, int, float, float | None)
    return tuple(f.name for f in fields(kind) if f.name not in ours and f.type not in numbers)


def _without_quoted_field(finding: Finding, masker: Masker) -> Finding:
    """Mask the values in a finding about a masked field, even those too short to search for."""
    actual, expected = masker.quotation(finding.actual, finding.path), finding.expected
    if finding.kind == FindingKind.WRONG_VALUE:  # other kinds quote the schema
        expected = masker.quotation(expected, finding.path)
    if (actual, expected) == (finding.actual, finding.expected):
        return finding

    def reworded(text: str) -> str:
        text = text.replace(f"got {finding.actual}", f"got {actual}")
        return text.replace(f"expected {finding.expected}", f"expected {expected}")

    message, cause = reworded(finding.message), reworded(finding.cause)
    return replace(finding, message=message, cause=cause, expected=expected, actual=actual)


def _arguments(raw: str, as_text: str, masker: Masker) -> str:
    """Mask a call's arguments as parsed JSON too, since escapes can hide a value in raw text."""
    if as_text == raw and "\\" not in raw:
        return raw
    try:
        value = jsontext.loads(raw)
    except ValueError:
        return as_text
    hidden = masker.value(value)
    return as_text if hidden == value else jsontext.dumps(hidden)
