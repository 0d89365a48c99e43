"""Choose the baseline and rules to judge by, and notice a change that weakens them."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from gate.core.baseline import Baseline
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.figures import listed
from gate.core.run import FORMAT_VERSION
from gate.pipeline.base_files import Base, Fetch, read_base
from gate.pipeline.options import Options
from gate.storage import store
from gate.suite.model import Suite
from gate.system.files import Files
from gate.verdict import renames, weakening
from gate.verdict.holding import held_to_base
from gate.verdict.strictness import loosened_rules
from gate.verdict.weakening import Weakenings, accepted_breaks


@dataclass(frozen=True, slots=True)
class BaseBranch:
    """The branch that a pull request would merge into."""

    fetch: Fetch
    judges: bool  # its baseline and rules decide, and not only the pull request's own


@dataclass(slots=True)
class ChosenBaseline:
    baseline: Baseline | None
    suite: Suite  # with the base branch's rules, where they hold
    cautions: list[str] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)
    is_held_to_base: bool = False


def choose_baseline(suite: Suite, options: Options, branch: BaseBranch | None) -> ChosenBaseline:
    if branch is None:
        return _by_own(suite, options, Weakenings())
    try:
        base = read_base(branch.fetch, suite.baseline_path, options)
    except (NoAnswer, InvalidInput) as error:
        if branch.judges:
            raise  # to judge by the pull request's own would let an outage look like a pass
        chosen = _by_own(suite, options, Weakenings())
        chosen.notices.append(Problem(f"a lowered baseline would go unnoticed, since {error}"))
        return chosen
    base, found = _against_base(base, suite, options)
    if branch.judges and base.has_gate:
        chosen = _by_base(base, suite)
    else:
        chosen = _by_own(suite, options, found)
    chosen.cautions[:0] = found.cautions(f"Against its base (`{base.commit}`), this pull request")
    if chosen.baseline and not base.baseline and not chosen.is_held_to_base:
        chosen.cautions.append(
            f"The base branch has no `{base.baseline_name}`, so this pull request is judged by a "
            "baseline of its own."
        )
    return chosen


def _by_base(base: Base, suite: Suite) -> ChosenBaseline:
    baseline = base.baseline
    if baseline is None and base.rules and base.rules.min_accuracy is None:
        baseline = Baseline(FORMAT_VERSION, {})  # or a floor of its own would decide alone
    held = held_to_base(suite, base.baseline, base.rules, base.guarded)
    return ChosenBaseline(baseline, held, is_held_to_base=True)


def _by_own(suite: Suite, options: Options, told: Weakenings) -> ChosenBaseline:
    files = Files(options.host.workspace)
    own = store.read_baseline(suite.baseline_path, files, required=suite.baseline_named)
    if own is None:
        return ChosenBaseline(None, suite)
    found = weakening.of_suite(own, suite, options.filters, is_whole=not suite.is_partial)
    return ChosenBaseline(own, suite, found.without(told).cautions())


def _against_base(base: Base, suite: Suite, options: Options) -> tuple[Base, Weakenings]:
    """Give the base with its targets under their new names, and what is weaker than there."""
    found = Weakenings()
    if base.baseline:
        old_names = renames.old_target_names(base.baseline, suite)
        new_names = {old: new for new, old in old_names.items()}
        targets = {new_names.get(name, name): each for name, each in base.baseline.targets.items()}
        baseline = replace(base.baseline, targets=targets)
        base = replace(base, baseline=baseline)
        found = weakening.of_suite(baseline, suite, options.filters, is_whole=True)
        with suppress(InvalidInput):  # it is refused later, if it is the one to judge by
            files = Files(options.host.workspace)
            own = store.read_baseline(suite.baseline_path, files, required=False)
            found.cases[:0] = weakening.lowerings(baseline, own, suite)
            found.cases += accepted_breaks(baseline, own)
        for new, old in old_names.items():
            found.cases.append(f"replaces the target {listed([old])} with {listed([new])}")
    found.cases += weakening.unrecorded_guards_lost(base.guarded, base.baseline, suite)
    if base.rules:
        found.rules += loosened_rules(base.rules, suite.rules)
    return base, found
