"""The raw exchanges of a run, as `trace.json` keeps them."""

from dataclasses import dataclass, field

from gate.core.chat import Json
from gate.core.run import FORMAT_VERSION


@dataclass(slots=True)
class Exchange:
    url: str
    request: Json
    status: int = 0
    response: Json = ""
    folded: Json = None  # what a stream added up to
    error: str = ""


@dataclass(slots=True)
class TrialTrace:
    target: str
    case: str
    trial: int  # its place among the case's trials, from 1; 0 for one that blame ran
    exchanges: list[Exchange]


@dataclass(slots=True)
class Trace:
    version: int = FORMAT_VERSION
    left_out: int = 0  # trials that did not fit
    trials: list[TrialTrace] = field(default_factory=list)
