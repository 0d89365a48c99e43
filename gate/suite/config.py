"""Read the config, and lay the flags over it."""

from dataclasses import dataclass, replace
from pathlib import Path

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.masking import Masker
from gate.core.results import Rules
from gate.pipeline.options import DEFAULT_BASELINE, DEFAULT_CONCURRENCY, DEFAULT_CONFIG, Options
from gate.protocols.endpoint import Endpoint
from gate.suite.checking import Loading
from gate.suite.endpoints import EndpointReader
from gate.suite.formats.document import FLAGS, Location, read_document
from gate.suite.spec import ConfigSpec, EndpointSpec, MaskSpec, TargetSpec, share
from gate.system.files import Files


@dataclass(frozen=True, slots=True)
class ConfiguredTarget:
    name: str
    spec: TargetSpec
    endpoint: Endpoint
    location: Location
    chosen: bool


class Config:
    def __init__(self, options: Options, *, look_around: bool = True) -> None:
        self.options = options
        self.loading = Loading(Files(options.workspace))
        self.endpoints = EndpointReader(self.loading, options)
        self.location = self._open() if look_around or options.config else FLAGS
        data = self.location.document.data
        spec = self.loading.salvage(ConfigSpec, {} if data is None else data, self.location)
        if spec is None:
            raise InvalidInput(*self.loading.problems)
        self.spec = spec
        self.is_sound = not self.loading.problems

    @property
    def exists(self) -> bool:
        return self.location is not FLAGS

    def _open(self) -> Location:
        usual = (DEFAULT_CONFIG, "toolcall-gate.yml", "toolcall-gate.json")
        name = self.options.config or next((n for n in usual if Path(n).exists()), None)
        if name is None:
            return FLAGS
        files = self.loading.files
        return Location(read_document(files.find(name, Path())[0], files))

    def targets(self, *, live: bool) -> list[ConfiguredTarget]:
        options = self.options
        written = self.spec.targets or {"default": {}}
        keys = ("model", "base_url", "protocol", "api_key_env")
        flags: JsonObject = {key: value for key in keys if (value := getattr(options, key))}
        if not self.spec.targets and not flags:
            if self.is_sound and self.exists:
                advice = "add one under `targets:`, or pass --model"
                self.loading.error(self.location, "the config names no target", advice)
            elif self.is_sound:
                advice = "write one, name it with --config, or pass --model and --dataset"
                raise InvalidInput(Problem(f"there is no {DEFAULT_CONFIG} here", advice))
            return []
        for name in set(options.target) - written.keys():
            self.loading.error(FLAGS, f"there is no target `{name}`", did_you_mean(name, written))
        entries = []
        for name, settings in written.items():
            chosen = not options.target or name in options.target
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
                pace = read[1].requests_per_minute or self.spec.requests_per_minute
                endpoint = replace(read[1], requests_per_minute=pace)
                entries.append(ConfiguredTarget(name, read[0], endpoint, location, chosen))
        return entries

    @property
    def concurrency(self) -> int:
        return self.options.concurrency or self.spec.concurrency or DEFAULT_CONCURRENCY

    @property
    def max_requests(self) -> int | None:
        return self.options.max_requests or self.spec.max_requests

    def judge(self, *, live: bool) -> Endpoint | None:
        if self.spec.judge is None:
            return None
        location = self.location.at("judge")
        read = self.endpoints.read(
            EndpointSpec, "judge", self.spec.judge, location, live=live, flags={}
        )
        return read[1] if read else None

    def rules(self, stored: Rules | None = None) -> Rules:
        """The flags, else the config, else the `stored` rules of an earlier run."""
        values = {
            key: getattr(self.spec if self.spec.given(key) or not stored else stored, key)
            for key in Rules.__dataclass_fields__
        }
        if self.spec.given("capabilities") or not stored:
            values["capabilities"] = {k: v.min_accuracy for k, v in self.spec.capabilities.items()}
        for key in ("max_drop", "min_accuracy"):
            if (flag := getattr(self.options, key)) is not None:
                try:
                    values[key] = share(flag)
                except ValueError as error:
                    message, _, advice = str(error).partition("; ")
                    self.loading.error(FLAGS, f"--{key.replace('_', '-')}: {message}", advice)
        if self.options.confirm is not None:
            values["confirm"] = self.options.confirm
        return Rules(**values)

    def baseline(self) -> tuple[Path, bool]:
        """Its path, and whether the user named it."""
        in_config = self.location.document.folder / (self.spec.baseline or DEFAULT_BASELINE)
        path = Path(self.options.baseline) if self.options.baseline else in_config
        with self.loading.collecting(
            FLAGS if self.options.baseline else self.location.at("baseline")
        ):
            self.loading.files.inside(path)
        return path, bool(self.options.baseline or self.spec.baseline)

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
            raise InvalidInput(*self.masked(self.loading.problems))

    def masked(self, problems: list[Problem]) -> list[Problem]:
        masker = self.masker()
        return [masked_problem(masker, problem) for problem in dict.fromkeys(problems)]


def read_config() -> Config:
    return Config(Options())


def masked_problem(masker: Masker, problem: Problem) -> Problem:
    texts = {key: masker.text(getattr(problem, key)) for key in ("message", "help", "excerpt")}
    return replace(problem, **texts)  # type: ignore[arg-type]
