"""A config, from a file or from data, with the caller's overrides laid over it."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Misfit, Problem, did_you_mean
from gate.core.limits import Rules
from gate.privacy.masking import Masker
from gate.protocols.endpoint import Endpoint
from gate.suite.cases.folding import folded
from gate.suite.checking import Loading
from gate.suite.config.endpoints import EndpointReader
from gate.suite.config.overrides import (
    DEFAULT_BASELINE,
    DEFAULT_CONCURRENCY,
    DEFAULT_CONFIG,
    Host,
    Overrides,
)
from gate.suite.config.spec import BadValue, ConfigSpec, EndpointSpec, MaskSpec, TargetSpec, share
from gate.suite.formats.document import FLAGS, Document, Location, read_document
from gate.suite.model import Limits
from gate.system.files import Files
from gate.system.tuning import collection_paused

USUAL_NAMES = (DEFAULT_CONFIG, "toolcall-gate.yml", "toolcall-gate.json")


@dataclass(frozen=True, slots=True)
class ConfiguredTarget:
    name: str
    spec: TargetSpec
    endpoint: Endpoint
    location: Location
    chosen: bool  # no filter leaves it out


class Config:
    """The checked keys of a config. Problems gather in `loading`, to be raised together."""

    def __init__(self, location: Location, overrides: Overrides, host: Host) -> None:
        self.location, self.overrides, self.host = location, overrides, host
        self.loading = Loading(Files(host.workspace))
        self.endpoints = EndpointReader(self.loading, host)
        data = location.document.data
        spec = self.loading.salvage(ConfigSpec, {} if data is None else data, location)
        if spec is None:
            raise InvalidInput(*self.loading.problems)
        self.spec = spec
        self.is_sound = not self.loading.problems

    @property
    def exists(self) -> bool:
        return self.location is not FLAGS

    def targets(self, names: tuple[str, ...] = (), *, live: bool) -> list[ConfiguredTarget]:
        """Read every target. Those in `names` are chosen, or all if there are no names."""
        written = self.spec.targets or {"default": {}}
        flags = self.overrides.for_target()
        if not self.spec.targets and not flags:
            self._complain_of_no_target()
            return []
        for name in set(names) - written.keys():
            self.loading.error(FLAGS, f"there is no target `{name}`", did_you_mean(name, written))
        targets = []
        for name, settings in written.items():
            chosen = not names or name in names
            location = self.location.at("targets", name) if self.spec.targets else FLAGS
            notices_before = len(self.loading.notices)
            read = self.endpoints.read(
                TargetSpec,
                name,
                settings,
                location,
                live=live and chosen,
                flags=flags if chosen else {},
            )
            if not chosen:
                del self.loading.notices[notices_before:]
            if read:
                spec, endpoint = read
                pace = endpoint.requests_per_minute or self.spec.requests_per_minute
                endpoint = replace(endpoint, requests_per_minute=pace)
                endpoint = self._with_prompt_cache(spec, endpoint)
                targets.append(ConfiguredTarget(name, spec, endpoint, location, chosen))
        return targets

    def missing_key(self, names: tuple[str, ...]) -> str:
        """Say which key the chosen targets lack, if they lack one."""
        scratch = copy.copy(self)
        scratch.loading = Loading(self.loading.files)
        scratch.endpoints = EndpointReader(scratch.loading, self.host)
        scratch.targets(names, live=True)
        if not scratch.endpoints.unset_secrets:
            return ""
        advice = f": {self.host.why_no_secrets}" if self.host.why_no_secrets else ""
        return f"{scratch.endpoints.unset_secrets[0]} is not set{advice}"

    def _with_prompt_cache(self, spec: EndpointSpec, endpoint: Endpoint) -> Endpoint:
        chooser = spec if spec.given("prompt_cache") else self.spec
        return replace(endpoint, prompt_cache=chooser.prompt_cache)

    def _complain_of_no_target(self) -> None:
        if not self.is_sound:
            return  # `targets` may be the key that was miswritten
        if not self.exists:
            advice = (
                "run `toolcall-gate init`, name one with --config, or pass --model and --dataset"
            )
            raise InvalidInput(Problem(f"there is no {DEFAULT_CONFIG} here", advice))
        advice = "add one under `targets:`, or pass --model"
        self.loading.error(self.location, "the config names no target", advice)

    @property
    def limits(self) -> Limits:
        overrides, spec = self.overrides, self.spec
        return Limits(
            concurrency=overrides.concurrency or spec.concurrency or DEFAULT_CONCURRENCY,
            max_requests=overrides.max_requests or spec.max_requests,
            blame_budget=spec.blame_budget,
            cache_days=spec.cache_days,
            trace=spec.trace,
        )

    def judge(self, *, live: bool) -> Endpoint | None:
        if self.spec.judge is None:
            return None
        location = self.location.at("judge")
        read = self.endpoints.read(
            EndpointSpec, "judge", self.spec.judge, location, live=live, flags={}
        )
        return self._with_prompt_cache(*read) if read else None

    def rules(self, stored: Rules | None = None) -> Rules:
        """Each rule comes from a flag, else the config, else the `stored` rules of an older run."""
        spec, drops = self.spec, self.spec.max_drop
        values: dict[str, Any] = {
            "max_drop": drops.accuracy,
            "metric_drops": drops.model_dump(exclude={"accuracy"}, exclude_none=True),
            "capabilities": {name: each.min_accuracy for name, each in spec.capabilities.items()},
        }
        for key in Rules.__dataclass_fields__:
            if stored and not spec.given("max_drop" if key == "metric_drops" else key):
                values[key] = getattr(stored, key)
            elif key not in values:
                values[key] = getattr(spec, key)
        for key in ("max_drop", "min_accuracy"):
            flag = getattr(self.overrides, key)
            if flag is None:
                continue
            try:
                values[key] = share(flag)
            except BadValue as bad:
                self.loading.error(FLAGS, f"--{key.replace('_', '-')}: {bad.message}", bad.help)
        if self.overrides.confirm is not None:
            values["confirm"] = self.overrides.confirm
        return Rules(**values)

    @property
    def names_baseline(self) -> bool:
        return bool(self.overrides.baseline or self.spec.baseline)

    def baseline_path(self) -> Path:
        if self.overrides.baseline:
            path, location = Path(self.overrides.baseline), FLAGS
        else:
            path = self.location.document.folder / (self.spec.baseline or DEFAULT_BASELINE)
            location = self.location.at("baseline")
        with self.loading.collecting(location):
            self.loading.files.inside(path)
        return path

    def masker(self) -> Masker:
        mask = self.spec.mask or MaskSpec()
        return Masker(
            self.endpoints.secrets,
            personal=self.spec.mask is not None,
            fields=mask.fields,
            patterns=mask.patterns,
        )

    def raise_problems(self) -> None:
        if self.loading.problems:
            raise InvalidInput(*self.masked(folded(self.loading.problems, {}, set())))

    def masked(self, problems: list[Problem]) -> list[Problem]:
        masker = self.masker()
        return [masked_problem(masker, problem) for problem in dict.fromkeys(problems)]


def read_config(
    name: str | None = None, overrides: Overrides = Overrides(), host: Host = Host()
) -> Config:
    """Read the named config, or the usual one in this folder. With neither, the config is empty."""
    name = name or next((usual for usual in USUAL_NAMES if Path(usual).exists()), None)
    if name is None:
        return empty_config(overrides, host)
    files = Files(host.workspace)
    with collection_paused():  # the config may hold the cases
        document = read_document(files.find(name, Path())[0], files)
        return Config(Location(document), overrides, host)


def config_from_data(data: JsonObject, overrides: Overrides = Overrides()) -> Config:
    """A config with no file. With `tools` and `cases` written inline, no file is ever read."""
    return Config(Location(Document("config", data)), overrides, Host())


def empty_config(overrides: Overrides, host: Host) -> Config:
    return Config(FLAGS, overrides, host)


def masked_problem(masker: Masker, problem: Problem) -> Problem:
    return replace(
        problem,
        message=masker.text(problem.message),
        help=masker.text(problem.help),
        excerpt=masker.text(problem.excerpt),
        output=masker.text(problem.output),
        misfit=_masked_misfit(masker, problem.misfit) if problem.misfit else None,
    )


def _masked_misfit(masker: Masker, misfit: Misfit) -> Misfit:
    cases = tuple(map(masker.text, misfit.cases))
    tool, complaint = masker.text(misfit.tool), masker.text(misfit.complaint)
    return replace(misfit, tool=tool, cases=cases, complaint=complaint)
