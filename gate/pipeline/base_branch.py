"""Choose the baseline to judge by, and notice a pull request that weakens its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.results import Baseline
from gate.storage import store
from gate.suite.model import Suite
from gate.system.files import Files, decode, display
from gate.verdict import baselines


@dataclass(frozen=True, slots=True)
class BaseCopy:
    """A file as the base branch has it."""

    commit: str
    content: bytes | None


@dataclass(frozen=True, slots=True)
class BaseBranch:
    """The branch that a pull request would merge into."""

    fetch: Callable[[Path], BaseCopy]
    judges: bool  # its baseline decides, and not the pull request's own


@dataclass(slots=True)
class ChosenBaseline:
    baseline: Baseline | None
    cautions: list[str] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)


def own_baseline(suite: Suite, files: Files, *, required: bool) -> Baseline | None:
    baseline = store.read_baseline(suite.baseline_path, files, required=required)
    if baseline:
        baselines.require_overlap(baseline, suite.case_ids, display(suite.baseline_path))
    return baseline


def choose_baseline(suite: Suite, files: Files, branch: BaseBranch | None) -> ChosenBaseline:
    required = suite.baseline_named
    if branch is None:
        return ChosenBaseline(own_baseline(suite, files, required=required))
    try:
        copy = branch.fetch(suite.baseline_path)
        name = f"{display(suite.baseline_path)} at {copy.commit}"
        base = None
        if copy.content is not None:
            base = store.parse_baseline(decode(copy.content, name), name)
    except (NoAnswer, InvalidInput) as error:
        if branch.judges:
            raise  # to judge by the pull request's own would let an outage look like a pass
        notice = Problem(f"a lowered baseline would go unnoticed, since {error}")
        return ChosenBaseline(own_baseline(suite, files, required=required), notices=[notice])
    if base and branch.judges:
        baselines.require_overlap(base, suite.case_ids, name)
        notice = Problem(f"judged by the base branch's baseline, {name}")
        return ChosenBaseline(base, baselines.weakenings(base, base, suite, copy.commit), [notice])
    own = own_baseline(suite, files, required=required)
    if base:
        return ChosenBaseline(own, baselines.weakenings(base, own, suite, copy.commit))
    if own:
        caution = (
            f"The base branch has no `{name}`, so this pull request is judged by a baseline of "
            "its own."
        )
        return ChosenBaseline(own, [caution])
    return ChosenBaseline(None)
