"""A loaded suite: everything resolved, checked and ready to run."""

from dataclasses import dataclass, field
from pathlib import Path

from gate.chat import JsonObject, Message, Tool
from gate.errors import Problem
from gate.results import Rules
from gate.suite.document import Spot
from gate.suite.spec import Prices, TextSpec, ToolSettings
from gate.suite.vendors import AGENT_PROTOCOLS, Vendor
from gate.values.masking import Masker
from gate.values.matchers import uses
from gate.values.schema import Shape


@dataclass(frozen=True, slots=True)
class OfferedTool:
    tool: Tool
    shape: Shape
    settings: ToolSettings
    spot: Spot
    label: str  # its name in a baseline: `refund`, or `refund@FILE` if a dataset defines its own


Toolbox = dict[str, OfferedTool]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a tool is scripted to return."""

    text: str = '{"status": "ok"}'
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class ExpectedCall:
    tool: str
    arguments: JsonObject | None = None
    exact: bool = False
    outcome: Outcome = Outcome()


@dataclass(frozen=True, slots=True)
class Expectation:
    calls: tuple[ExpectedCall, ...] = ()
    ordered: bool = False
    parallel: bool = False
    text: TextSpec | None = None


@dataclass(frozen=True, slots=True)
class Step:
    alternatives: tuple[Expectation, ...]
    user: str | None = None


@dataclass(frozen=True, slots=True)
class SystemPrompt:
    text: str = ""
    label: str = ""  # empty for the target's own; else the file or case that overrides it


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    steps: tuple[Step, ...]
    tools: Toolbox = field(default_factory=dict)
    system: SystemPrompt = SystemPrompt()
    instruction: str = ""
    history: tuple[Message, ...] = ()
    tool_choice: str = "auto"
    params: JsonObject = field(default_factory=dict)
    mandatory: bool = False
    critical: bool = False
    forbid: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    capability: str = ""
    tags: tuple[str, ...] = ()
    owner: str = ""
    description: str = ""
    metadata: JsonObject = field(default_factory=dict)
    skip: str = ""
    file: str = ""
    line: int = 0
    digest: str = ""  # of what is asked and expected, to notice an edit

    @property
    def expected_calls(self) -> list[ExpectedCall]:
        return [call for step in self.steps for way in step.alternatives for call in way.calls]

    @property
    def needs_judge(self) -> bool:
        in_text = any(way.text and way.text.judge for s in self.steps for way in s.alternatives)
        return in_text or any(uses(call.arguments, "$judge") for call in self.expected_calls)


@dataclass(frozen=True, slots=True)
class Program:
    """A user's own code: a Python function, or else a command."""

    folder: Path
    entry: str = ""
    python: str = ""
    command: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Endpoint:
    protocol: str
    vendor: Vendor
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    key_variable: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    params: JsonObject = field(default_factory=dict)
    max_tokens: int | None = None
    timeout: float = 120
    retries: int = 4
    streams: tuple[bool, ...] = (False,)  # a case runs once for each
    program: Program | None = None
    runs_tools: bool | None = None
    prices: Prices | None = None
    requests_per_minute: float | None = None

    @property
    def is_agent(self) -> bool:
        return self.protocol in AGENT_PROTOCOLS


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    endpoint: Endpoint
    temperatures: tuple[float | None, ...]
    cases: tuple[Case, ...]  # the whole dataset
    selected: tuple[Case, ...]  # what the filters leave
    tools: Toolbox = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Suite:
    targets: tuple[Target, ...]  # what the filters leave
    case_ids: dict[str, frozenset[str]]  # for every target, before any filter
    rules: Rules
    baseline_path: Path
    baseline_named: bool
    concurrency: int
    trace: str
    masker: Masker
    notices: tuple[Problem, ...]
    is_partial: bool  # --dataset stands in for the config's, so there may be other cases
    judge: Endpoint | None
    max_requests: int | None
    cache_days: float
    blame: bool
    blame_budget: int
