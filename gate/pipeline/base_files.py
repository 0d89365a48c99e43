"""Read the config and the baseline as the base branch has them."""

import glob
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.baseline import Baseline
from gate.core.errors import InvalidInput, NoAnswer
from gate.core.judgement import OWN_FILES_LABEL
from gate.core.limits import Rules
from gate.pipeline.options import Options
from gate.storage import store
from gate.suite.cases import with_defaults
from gate.suite.checking import Loading
from gate.suite.config import USUAL_NAMES, Config
from gate.suite.datasets import read_entries
from gate.suite.formats.document import FLAGS, Location, parse_document
from gate.suite.overrides import DEFAULT_BASELINE
from gate.suite.spec import CaseSpec
from gate.system.files import MAX_BYTES, Files, decode, display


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
