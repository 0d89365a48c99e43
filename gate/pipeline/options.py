"""What the user asked for on the command line or in the Action's inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DEFAULT_CONFIG = "toolcall-gate.yaml"
DEFAULT_BASELINE = "toolcall-baseline.json"
DEFAULT_OUT = "toolcall-gate-report"
DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True, slots=True)
class BaseCopy:
    """A file as the base branch has it."""

    commit: str
    content: bytes | None


@dataclass(frozen=True, slots=True)
class Options:
    """A field is None or empty where nothing was given, so that the config can fill it."""

    config: str | None = None
    dataset: tuple[str, ...] = ()
    baseline: str | None = None
    max_drop: str | None = None
    min_accuracy: str | None = None
    model: str | None = None
    base_url: str | None = None
    protocol: str | None = None
    api_key_env: str | None = None
    target: tuple[str, ...] = ()
    case: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    capability: tuple[str, ...] = ()
    concurrency: int | None = None
    out: str | None = None
    source: str | None = None
    results: tuple[str, ...] = ()
    confirm: int | None = None
    blame: bool = False
    cache: str | None = None
    offline: bool = False
    max_requests: int | None = None
    dry_run: bool = False
    failed: bool = False
    shard: tuple[int, int] | None = None
    only: frozenset[tuple[str, str]] | None = None  # what --failed comes to: targets and cases

    # No flag sets these: the Action does.
    workspace: Path | None = None  # no file outside it is read or written
    api_key: str | None = None
    no_secrets: str = ""  # why this job was given none
    fetch_base: Callable[[Path], BaseCopy] | None = None
    judge_by_base: bool = False

    @property
    def out_dir(self) -> Path:
        return Path(self.out or DEFAULT_OUT)

    def repeatable(self) -> list[str]:
        """The flags without which the same command would test something else."""
        names = ("config", "baseline", "model", "base_url", "protocol", "api_key_env")
        given = [(name, getattr(self, name)) for name in names]
        given += [("dataset", pattern) for pattern in self.dataset]
        return [w for name, v in given if v for w in (f"--{name.replace('_', '-')}", v)]
