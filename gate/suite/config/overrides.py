"""What a caller lays over a config: settings, filters, and what only the Action knows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

DEFAULT_CONFIG = "toolcall-gate.yaml"
DEFAULT_BASELINE = "toolcall-baseline.json"
DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True, slots=True)
class Overrides:
    """Settings that beat the config's. A field is None or empty where nothing was given."""

    dataset: tuple[str, ...] = ()
    baseline: str | None = None
    max_drop: str | None = None
    min_accuracy: str | None = None
    model: str | None = None
    base_url: str | None = None
    protocol: str | None = None
    api_key_env: str | None = None
    concurrency: int | None = None
    confirm: int | Literal["auto"] | None = None
    max_requests: int | None = None

    def for_target(self) -> dict[str, str]:
        """Those that were given and are keys of a target."""
        keys = ("protocol", "base_url", "model", "api_key_env")
        return {key: getattr(self, key) for key in keys if getattr(self, key)}


@dataclass(frozen=True, slots=True)
class Filters:
    """Which targets and cases to run. With none given, all of them run."""

    target: tuple[str, ...] = ()
    case: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    capability: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None  # its index, from 1, and how many there are
    only: frozenset[tuple[str, str]] | None = None  # pairs of a target's name and a case's id

    @property
    def narrows_cases(self) -> bool:
        return bool(self.case or self.tag or self.capability)


@dataclass(frozen=True, slots=True)
class Host:
    """What the CI job around the gate provides. Outside the Action it is empty."""

    workspace: Path | None = None  # no file outside it is read or written
    api_key: str | None = field(default=None, repr=False)
    why_no_secrets: str = ""
    is_default_branch: bool = False  # what runs has been merged
