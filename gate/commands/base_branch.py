"""Choose the baseline and rules to judge by, and notice a change that weakens them."""

import glob
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.commands.options import Options
from gate.core.baseline import Baseline
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.figures import listed
from gate.core.judgement import OWN_FILES_LABEL
from gate.core.limits import Rules
from gate.core.trials import FORMAT_VERSION
from gate.storage import store
from gate.suite.cases.building import with_defaults
from gate.suite.cases.datasets import read_entries
from gate.suite.checking import Loading
from gate.suite.config.overrides import DEFAULT_BASELINE
from gate.suite.config.reading import USUAL_NAMES, Config
from gate.suite.config.spec import CaseSpec
from gate.suite.formats.document import FLAGS, Location, parse_document
from gate.suite.model import Suite
from gate.system.files import MAX_BYTES, Files, decode, display
from gate.verdict.baseline import renames, weakening
from gate.verdict.baseline.holding import held_to_base, loosened_rules
from gate.verdict.baseline.weakening import Weakenings, accepted_breaks


@dataclass(frozen=True, slots=True)
class BaseCopy:
    """A file as the base branch has it."""

    commit: str
    content: bytes | None


Fetch = Callable[[Path], BaseCopy]


@dataclass(frozen=True, slots=True)
class Base:
    """The gate as the base branch has it."""

    commit: str
    baseline_name: str
    baseline: Baseline | None
    rules: Rules | None = None  # those of its config, if it has one
    guarded: list[CaseSpec] = field(default_factory=list)  # mandatory, critical or with `forbid`

    @property
    def has_gate(self) -> bool:
        """It has none before the pull request that first adds it."""
        return bool(self.baseline or self.rules)


@dataclass(frozen=True, slots=True)
class _FetchedFiles(Files):
    """Datasets from the base branch. A glob finds those that the checkout has too."""

    fetch: Fetch = field(kw_only=True)

    def find(self, pattern: str, base: Path) -> list[Path]:
        pattern = pattern.replace("\\", "/")
        names = sorted(glob.glob(pattern, root_dir=base, recursive=True)) or [pattern]
        return [base / name for name in names]

    def raw(self, path: Path, limit: int = MAX_BYTES) -> bytes:
        return self.fetch(path).content or b""


def read_base(fetch: Fetch, own_baseline: Path, options: Options) -> Base:
    config = _base_config(fetch, options)
    for path in _baseline_paths(config, own_baseline, options):
        copy = fetch(path)
        name = f"{display(path)} at {copy.commit}"
        if copy.content is not None:
            break
    baseline = None
    if copy.content is not None:
        baseline = store.parse_baseline(decode(copy.content, name), name)
    if config is None:
        return Base(copy.commit, name, baseline)
    return Base(copy.commit, name, baseline, config.rules(), _guarded_cases(fetch, config))


def _guarded_cases(fetch: Fetch, config: Config) -> list[CaseSpec]:
    """List the base's cases that guard outright. Its baseline may be too old to know them."""
    spec, location = config.spec, config.location
    sources = [(pattern, location) for pattern in spec.dataset]
    inline = None if spec.cases is None else (spec.cases, location.at("cases"))
    if config.overrides.dataset:
        sources, inline = [(pattern, FLAGS) for pattern in config.overrides.dataset], None
    # A case that is not valid on the base guarded nothing there, so problems are left unread.
    entries = read_entries(Loading(_FetchedFiles(fetch=fetch)), sources, inline)
    cases = [with_defaults(e.spec, e.defaults).model_copy(update={"id": e.id}) for e in entries]
    return [c for c in cases if (c.mandatory or c.critical or c.forbid) and not c.skip]


def _base_config(fetch: Fetch, options: Options) -> Config | None:
    for path in _config_paths(options.config):
        copy = fetch(path)
        if copy.content is None:
            continue
        try:
            document = parse_document(decode(copy.content, path.name), path.name)
            document.folder = path.parent
            return Config(Location(document), options.overrides, options.host)
        except InvalidInput as error:
            why = error.problems[0].message
            raise NoAnswer(
                f"the base branch's `{display(path)}` is not valid: {why}. The label "
                f"`{OWN_FILES_LABEL}` lets a pull request that mends it be judged by its own"
            ) from None
    return None


def _config_paths(named: str | None) -> list[Path]:
    if not named:
        return [Path(name) for name in USUAL_NAMES]
    path = Path(named.replace("\\", "/"))
    if path.name not in USUAL_NAMES:
        return [path]
    return list(dict.fromkeys([path, *(path.with_name(name) for name in USUAL_NAMES)]))


def _baseline_paths(config: Config | None, own_baseline: Path, options: Options) -> list[Path]:
    """List where the base may keep its baseline. Its own config knows better than the head's."""
    if options.overrides.baseline:
        return [own_baseline]
    if config:
        named = config.location.document.folder / (config.spec.baseline or DEFAULT_BASELINE)
        return list(dict.fromkeys([named, own_baseline]))
    if options.config:  # a new suite, which the usual baseline does not belong to
        return [own_baseline]
    return list(dict.fromkeys([own_baseline, Path(DEFAULT_BASELINE)]))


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
