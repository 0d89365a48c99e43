"""Recover what can be kept of a baseline that git could not merge."""

import re
from dataclasses import replace

from gate.core.baseline import Baseline
from gate.storage.baseline.file import StoredBaseline

# The part between `|||||||` and `=======` is the common ancestor, which the diff3 styles add.
_HUNK = re.compile(
    r"^<{7} [^\n]*\n(?P<ours>.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(?P<theirs>.*?)^>{7} [^\n]*\n?",
    re.M | re.S,
)


def sides_of(text: str) -> tuple[str, str]:
    """Return the text as it would be with every conflict settled for one side, and the other."""
    return _HUNK.sub(r"\g<ours>", text), _HUNK.sub(r"\g<theirs>", text)


def undisputed(
    ours: StoredBaseline, theirs: StoredBaseline
) -> tuple[StoredBaseline, dict[str, list[str]]]:
    """Join two sides without the cases on which they disagree, and name those by target."""
    targets = theirs.baseline.targets | ours.baseline.targets
    joined = StoredBaseline(Baseline(ours.baseline.version, targets), theirs.usage | ours.usage)
    disputed = {}
    for name in ours.baseline.targets.keys() & theirs.baseline.targets.keys():
        one, other = ours.baseline.targets[name].cases, theirs.baseline.targets[name].cases
        disputed[name] = sorted(
            case
            for case in one.keys() & other.keys()
            if replace(one[case], spending=None) != replace(other[case], spending=None)
        )
        cases = {case: entry for case, entry in (other | one).items() if case not in disputed[name]}
        targets[name] = replace(targets[name], cases=cases)
        usage = theirs.usage.get(name, {}) | ours.usage.get(name, {})
        joined.usage[name] = {case: each for case, each in usage.items() if case in cases}
    return joined, disputed
