"""The keys of a config and of a dataset, as the user writes them."""

from dataclasses import fields
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from gate.core.jsontext import is_number, show
from gate.core.language import base_code, known_codes
from gate.core.limits import Rules
from gate.schema.matchers.feasibility import regex_error


class BadValue(ValueError):
    """A value that a validator refuses: `message` says what is wrong, and `help` how to fix it."""

    def __init__(self, message: str, help: str) -> None:
        super().__init__(f"{message}; {help}")
        self.message, self.help = message, help


def share(value: object) -> float:
    """Read a share written as 0.05 or "5%", or raise `BadValue`."""
    text = str(value).strip()
    try:
        if not (is_number(value) or isinstance(value, str)) or len(text) > 30:
            raise ValueError
        number = Fraction(str(float(text.removesuffix("%")))) / (100 if "%" in text else 1)
    except ValueError:
        raise BadValue(f"{show(value)} is not a share", "write it as 0.05 or 5%") from None
    if 1 < number <= 100 and "%" not in text:
        raise BadValue(f"{text} is ambiguous", f"write {text}% or {float(number / 100)}")
    if not 0 <= number <= 1:
        raise BadValue(f"{text} is out of range", "give a share from 0 to 100%")
    return float(number)


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _digits_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _pattern(value: str) -> str:
    if error := regex_error(value):
        raise BadValue(f"this is not a regular expression: {error}", "escape it with a backslash")
    return value


def _language(code: str) -> str:
    try:
        if base_code(code) not in known_codes():
            raise BadValue(f"{show(code)} is not a language's code", "write one such as en or ru")
    except ImportError:
        raise BadValue("this check needs pycld2", "run `pip install pycld2`") from None
    return code


def _reason(value: object) -> object:
    if value is True:
        raise BadValue("a skipped case needs a reason", "write `skip: waiting for the new API`")
    return None if value is False else value


def _mask_settings(value: object) -> object:
    """`mask: false` turns masking off, and `true` or no value means the defaults."""
    if value is False:
        return None
    return {} if value in (True, None) else value


Share = Annotated[float, BeforeValidator(share, json_schema_input_type=float | str)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
Text = Annotated[str, BeforeValidator(_digits_as_text, json_schema_input_type=str | int)]
Texts = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=list[Text] | Text)]
Patterns = Annotated[
    list[Annotated[str, AfterValidator(_pattern)]],
    BeforeValidator(_listed, json_schema_input_type=list[str] | str),
]
Data = dict[str, Any]
ToolSources = Annotated[
    list[Any], BeforeValidator(_listed, json_schema_input_type=list[str | Data] | str | Data)
]
Temperatures = Annotated[
    list[Annotated[float, Field(ge=0, le=2)] | None],
    Field(min_length=1, max_length=100),
    BeforeValidator(
        lambda value: [None] * 3 if value is None else _listed(value),
        json_schema_input_type=list[float | None] | float | None,
    ),
]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    def given(self, key: str) -> bool:
        return key in self.model_fields_set


class TextSpec(Spec):
    equals: Text | None = None
    contains: Texts = []
    not_contains: Texts = []
    regex: Patterns = []
    json_schema: Data | None = None
    language: Annotated[str, AfterValidator(_language)] | None = None
    judge: Annotated[str, Field(min_length=1)] | None = None


class Scripted(Spec):
    result: Any = None
    error: Any = None


class Strictness(Spec):
    ordered: bool | None = None
    parallel: bool | None = None
    exact: bool | None = None


class CallSpec(Scripted):
    tool: str
    arguments: Data | None = None
    exact: bool | None = None
    optional: bool = False
    runs: bool | None = None


class ExpectSpec(Scripted, Strictness):
    tool: str | None = None
    arguments: Data | None = None
    runs: bool | None = None
    calls: Annotated[list[CallSpec], Field(min_length=1)] | None = None
    no_call: bool | None = None
    text: TextSpec | None = None
    judge: Annotated[str, Field(min_length=1)] | None = None
    any_of: Annotated[list["ExpectSpec"], Field(min_length=1)] | None = None


class StepSpec(Scripted, Strictness):
    user: Text | None = None
    tools: ToolSources | None = None
    expect: ExpectSpec


class Prompting(Spec):
    """What a config, a target, a dataset file and a case may each set."""

    system: str | None = None
    system_file: str | None = None
    tools: ToolSources | None = None
    vars: Data = {}


class CaseDefaults(Prompting, Strictness):
    params: Data = {}
    tool_choice: str | Data = "auto"
    instruction: str = ""
    history: list[Data] = []
    mandatory: bool = False
    critical: bool = False
    forbid: Texts = []
    allow: Texts = []
    max_calls: Count | None = None
    grade: Literal["all", "selection"] = "all"
    capability: Text = ""
    tags: Texts = []
    owner: Text = ""
    description: Text = ""
    metadata: Data = {}
    skip: Annotated[str | None, BeforeValidator(_reason, json_schema_input_type=str | bool)] = None


class CaseSpec(CaseDefaults):
    id: Annotated[Text, Field(min_length=1, max_length=200)] | None = None
    prompt: Text | None = None
    expect: ExpectSpec | None = None
    steps: Annotated[list[StepSpec], Field(min_length=1, max_length=50)] | None = None


class DatasetSpec(CaseDefaults):
    version: Literal[1] = 1
    editor_schema: str | None = Field(None, alias="$schema")
    cases: list[Any]  # each is checked alone, so that one bad case does not hide the rest


class InputSpec(Spec):
    instruction: str = ""
    user_message: Text


class CapabilityTestSpec(CaseDefaults):
    """A case in the other spelling, which a file lists under `tests`."""

    id: Text | None = None
    name: Text | None = None
    input: InputSpec
    expected: TextSpec

    def as_case(self) -> CaseSpec:
        fields = {
            key: getattr(self, key) for key in self.model_fields_set & {*CaseSpec.model_fields}
        }
        if self.input.instruction:
            fields["instruction"] = self.input.instruction
        if self.name:
            fields.setdefault("description" if self.id else "id", self.name)
        expect = ExpectSpec(text=self.expected)
        return CaseSpec.model_construct(**fields, prompt=self.input.user_message, expect=expect)


class Prices(Spec):
    """In dollars for a million tokens."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]
    cached: Annotated[float, Field(ge=0)] | None = None


class EndpointSpec(Spec):
    prices: Prices | None = None
    requests_per_minute: Positive | None = None
    prompt_cache: bool = True
    provider: str | None = None
    protocol: str | None = None
    base_url: str | None = None
    model: Text | None = None
    api_key_env: str | None = None
    api_version: str | None = None
    stream: bool | Literal["both"] = False
    timeout: Positive = 120
    retries: Annotated[int, Field(ge=0, le=20)] = 4
    headers: dict[str, Text] = {}
    params: Data = {}
    max_tokens: Annotated[int, Field(gt=0)] | None = None


class BeforeSpec(Spec):
    url: Annotated[str, Field(pattern=r"^/\S*$")]
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    body: Any = None


class AppSpec(Spec):
    command: list[Text] | str | None = None
    entry: str | None = None
    python: str | None = None
    start: list[Text] | str | None = None
    url: str | None = None
    body: Any = None
    headers: dict[str, Text] = {}
    before: list[BeforeSpec] = []
    env: dict[str, Text] = {}
    volatile: Patterns = []
    first_prompt: Text | None = None
    stand_ins: bool | dict[str, Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]] = True


class TargetSpec(EndpointSpec, Prompting):
    app: AppSpec | None = None
    run_tools: Texts = []
    entry: str | None = None
    python: str | None = None
    command: list[Text] | str | None = None
    runs_tools: bool | None = None
    capabilities: Texts | None = None
    temperatures: Temperatures = [0, 0, 0.3]


class ToolSettings(Spec):
    effect: Literal["read", "write"] | None = None
    coerce: Texts = []
    allow_extra: Texts = []
    owner: Text = ""
    operation_id: str = ""
    path_argument: str = ""
    allowed: bool = True
    example: Data | None = None


class DrillSpec(Spec):
    agent: str | None = None
    python: str | None = None
    command: list[Text] | str | None = None
    tool_timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    model_timeout: Annotated[float, Field(gt=0, le=3600)] = 30
    max_calls: Annotated[int, Field(gt=0, le=1000)] | None = None
    timeout: Annotated[float, Field(gt=0, le=3600)] = 20


class McpSpec(Spec):
    mcp: str | list[Text]  # an address, or a command
    env: Texts = []  # the variables that a command may see
    api_key_env: str | None = None
    timeout: Positive = 60


class CapabilitySettings(Spec):
    min_accuracy: Share


class DropsSpec(Spec):
    """The largest fall that passes, for each metric."""

    accuracy: Share = 0.05
    tool_selection: Share | None = None
    argument_fidelity: Share | None = None
    completeness: Share | None = None


def _by_metric(value: object) -> object:
    return value if isinstance(value, dict) else {"accuracy": share(value)}


def _confirm(value: object) -> object:
    if value == "auto" or (type(value) is int and 0 <= value <= 100):
        return value
    raise BadValue(f"it cannot be {show(value)}", "write auto, or a number from 0 to 100")


Drops = Annotated[
    DropsSpec, BeforeValidator(_by_metric, json_schema_input_type=DropsSpec | float | str)
]


class MaskSpec(Spec):
    fields: Texts = []
    patterns: Patterns = []


_WRITTEN_AS: dict[Any, Any] = {float | None: Share | None, int | None: Count | None}
_OPTIONAL_LIMITS: dict[str, Any] = {
    each.name: (_WRITTEN_AS[each.type], None) for each in fields(Rules) if each.type in _WRITTEN_AS
}
if TYPE_CHECKING:
    _WithLimits = Prompting
else:
    _WithLimits = create_model("Limits", __base__=Prompting, **_OPTIONAL_LIMITS)


class ConfigSpec(_WithLimits):
    version: Literal[1] = 1
    editor_schema: str | None = Field(None, alias="$schema")
    targets: dict[str, Any] = {}  # each is checked alone, once its variables are expanded
    dataset: Texts = []
    cases: list[Any] | None = None
    baseline: str | None = None
    temperatures: Temperatures = [0, 0, 0.3]
    concurrency: Annotated[int, Field(ge=1, le=1024)] | None = None
    max_drop: Drops = Field(default_factory=lambda: DropsSpec())
    max_errors: Count = 0
    breaking_changes: Literal["warn", "fail"] = "warn"
    confirm: Annotated[int | Literal["auto"], BeforeValidator(_confirm)] = "auto"
    blame_budget: Annotated[int, Field(gt=0)] = 60
    vary: bool = True
    cache: Text | None = None
    cache_days: Positive = 7
    max_requests: Annotated[int, Field(gt=0)] | None = None
    requests_per_minute: Positive | None = None
    prompt_cache: bool = True
    capabilities: dict[str, CapabilitySettings] = {}
    judge: Data | None = None  # checked as a target is
    drill: DrillSpec | None = None
    tool_settings: dict[str, ToolSettings] = {}
    mask: Annotated[
        MaskSpec | None,
        BeforeValidator(
            _mask_settings,
            json_schema_input_type=MaskSpec | bool,
        ),
    ] = Field(default_factory=lambda: MaskSpec())
    trace: Literal["all", "failed", "none"] = "all"
