"""A loaded suite: everything resolved, checked and ready to run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from gate.core.chat import Json, JsonObject, Message, Tool
from gate.core.errors import Problem
from gate.core.jsontext import dumps
from gate.core.limits import Rules
from gate.core.programs import ToolServer, instructions_of
from gate.core.snapshot import Piece, PieceKind
from gate.privacy.masking import Masker
from gate.protocols.endpoint import Endpoint
from gate.schema.matchers.comparing import uses
from gate.schema.shapes import Shape
from gate.suite.config.spec import TextSpec, ToolSettings
from gate.suite.formats.document import Location


@dataclass(frozen=True, slots=True)
class OfferedTool:
    tool: Tool
    shape: Shape
    settings: ToolSettings
    location: Location
    label: str  # its name in a baseline: `refund`, or `refund@FILE` if a dataset defines its own
    server: ToolServer | None = None  # the MCP server that lists it


Toolbox = dict[str, OfferedTool]


def matching_tools(glob: str, tools: Toolbox, forbid: Sequence[str]) -> list[str]:
    """Name the tools that match `glob` and are not forbidden."""
    names = [name for name in tools if fnmatchcase(name, glob)]
    return [name for name in names if not any(fnmatchcase(name, each) for each in forbid)]


@dataclass(frozen=True, slots=True)
class ScriptedResult:
    """What a tool is scripted to return."""

    text: str = '{"status": "ok"}'
    is_error: bool = False
    is_written: bool = field(default=False, compare=False)  # by the case, and not our default
    is_text: bool = field(default=True, compare=False)  # or else `text` is a value, as JSON


@dataclass(frozen=True, slots=True)
class ExpectedCall:
    tool: str
    arguments: JsonObject | None = None
    exact: bool = False
    result: ScriptedResult = ScriptedResult()
    is_glob: bool = field(default=False, kw_only=True)
    optional: bool = field(default=False, kw_only=True)
    name_only: bool = field(default=False, kw_only=True)  # its arguments are not graded
    runs: bool = field(default=True, kw_only=True)  # or else an application must hold it back

    @property
    def graded_arguments(self) -> JsonObject | None:
        return None if self.name_only else self.arguments


@dataclass(frozen=True, slots=True)
class Expectation:
    calls: tuple[ExpectedCall, ...] = ()
    ordered: bool = False
    parallel: bool = False
    text: TextSpec | None = None
    judge: str | None = None  # a rubric for the calls as a whole
    is_open: bool = False  # any call that is not forbidden may come, until the model stops

    @property
    def required(self) -> list[ExpectedCall]:
        return [call for call in self.calls if not call.optional]

    @property
    def needs_call(self) -> bool:
        return bool(self.required or self.judge)


@dataclass(frozen=True, slots=True)
class Step:
    alternatives: tuple[Expectation, ...]
    user: str | None = None
    adds: tuple[str, ...] = ()  # the names and paths under its `tools`
    withheld: frozenset[str] = frozenset()  # the case's tools that only a later step offers


@dataclass(frozen=True, slots=True)
class SystemPrompt:
    text: str = ""
    label: str = ""  # empty for the target's own; else the file or case that overrides it


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    steps: tuple[Step, ...]
    tools: Toolbox = field(default_factory=dict)  # of all its steps
    system: SystemPrompt = SystemPrompt()
    tool_sources: tuple[str, ...] = ()  # the names and paths under its file's `tools` and its own
    instruction: str = ""
    history: tuple[Message, ...] = ()
    tool_choice: str = "auto"
    params: JsonObject = field(default_factory=dict)
    mandatory: bool = False
    critical: bool = False
    forbid: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    max_calls: int | None = None
    selection_only: bool = False
    capability: str = ""
    tags: tuple[str, ...] = ()
    owner: str = ""
    description: str = ""
    metadata: JsonObject = field(default_factory=dict)
    skip: str = ""
    file: str = ""
    line: int = 0
    digest: str = ""  # of what is asked and expected, to notice an edit
    asked: str = ""  # a digest of how it opens, by which it is known after a rename
    checks: tuple[str, ...] = ()  # what it requires, to notice a loosening
    variables: JsonObject = field(default_factory=dict)
    lenient: bool = False  # what it expects need not fit its tools
    app_did: frozenset[str] = frozenset()  # what its application or MCP server did in the baseline
    app_ever_did: frozenset[str] = frozenset()  # the same, in any case
    changed_tools: frozenset[str] = frozenset()  # those edited or added since the baseline
    # For blame on an application: the values that replace these pieces of its requests.
    undone: dict[Piece, Json] = field(default_factory=dict)

    @property
    def expectations(self) -> list[Expectation]:
        return [way for step in self.steps for way in step.alternatives]

    @property
    def written_calls(self) -> list[ExpectedCall]:
        return [call for way in self.expectations for call in way.calls]

    @property
    def expected_calls(self) -> list[ExpectedCall]:
        """The calls that it expects. A glob gives one for each tool that can meet it."""
        calls = []
        for call in self.written_calls:
            names = matching_tools(call.tool, self.tools, self.forbid) if call.is_glob else []
            calls += [replace(call, tool=name, is_glob=False) for name in names] or [call]
        return calls

    @property
    def own_texts(self) -> list[str]:
        """What its file says, and so what anyone who can read the repository knows already."""
        texts = [self.instruction, *(step.user or "" for step in self.steps), dumps(self.variables)]
        for message in self.history:
            texts += [message.text, *(call.arguments for call in message.calls)]
        for call in self.written_calls:
            texts += [dumps(call.arguments), call.result.text]
        return texts

    @property
    def only_forbids(self) -> bool:
        return any(way.is_open and not way.judge for way in self.expectations)

    @property
    def every_tool(self) -> list[OfferedTool]:
        """The tools that it offers at any step."""
        return list(self.tools.values())

    @property
    def needs_judge(self) -> bool:
        if any(way.judge or (way.text and way.text.judge) for way in self.expectations):
            return True
        return any(uses(call.graded_arguments, "$judge") for call in self.written_calls)


@dataclass(frozen=True, slots=True)
class SuiteTarget:
    name: str
    endpoint: Endpoint
    temperatures: tuple[float | None, ...]
    cases: tuple[Case, ...]  # the whole dataset
    selected: tuple[Case, ...]  # what the filters leave
    tools: Toolbox = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Limits:
    """How much a run may send and keep."""

    concurrency: int
    max_requests: int | None
    blame_budget: int
    cache_days: float
    trace: Literal["all", "failed", "none"]


@dataclass(frozen=True, slots=True)
class Suite:
    targets: tuple[SuiteTarget, ...]  # what the filters leave
    case_ids: dict[str, frozenset[str]]  # for every target, before any filter
    rules: Rules
    baseline_path: Path
    baseline_named: bool
    limits: Limits
    masker: Masker
    notices: tuple[Problem, ...]
    is_partial: bool  # --dataset stands in for the config's, so there may be other cases
    judge: Endpoint | None
    tool_settings: dict[str, ToolSettings] = field(default_factory=dict)
    vary: bool = True


def shared_prompt(case: Case) -> str:
    """Return the system prompt, followed by the instructions of the case's MCP servers."""
    instructions = instructions_of(offered.server for offered in case.every_tool)
    for piece, text in case.undone.items():
        if piece.kind is PieceKind.INSTRUCTIONS:
            instructions[piece] = text
    return "\n\n".join(filter(None, (case.system.text, *instructions.values())))
