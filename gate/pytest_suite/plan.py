"""What the main process tells the tests: which there are, and how each one ends."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

WORKER_INPUT = "toolcall_gate_plan"
VERDICT = "verdict"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    XFAILED = "xfailed"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Ending:
    status: Status
    message: str = ""


@dataclass(frozen=True, slots=True)
class ListedCase:
    target: str
    id: str
    group: str  # the target's name, as a part of a node id
    name: str  # the case's id, as a part of a node id
    file: str
    line: int
    skip: str


@dataclass(frozen=True, slots=True)
class Plan:
    config_file: str
    node_id: str  # of the config, under which all the tests stand
    cases: list[ListedCase]
    endings_file: str

    @property
    def verdict_id(self) -> str:
        return f"{self.node_id}::{VERDICT}"

    def id_of(self, case: ListedCase) -> str:
        return f"{self.node_id}::{case.group}::{case.name}"

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        fields = json.loads(text)
        fields["cases"] = [ListedCase(**case) for case in fields["cases"]]
        return cls(**fields)

    def write_endings(self, endings: dict[str, Ending]) -> None:
        written = {node_id: asdict(ending) for node_id, ending in endings.items()}
        Path(self.endings_file).write_text(json.dumps(written), "utf-8")

    def read_endings(self) -> dict[str, Ending]:
        """Give the endings by node id. There are none if the suite did not run on this machine."""
        path = Path(self.endings_file)
        if not path.exists():
            return {}
        return {
            node_id: Ending(Status(ending["status"]), ending["message"])
            for node_id, ending in json.loads(path.read_text("utf-8")).items()
        }
