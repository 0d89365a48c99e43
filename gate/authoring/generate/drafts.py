"""Have the configured model draft cases, and keep those that fit their schema and their brief."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

from gate.commands.options import Options
from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Message, Reply, Request, Tool
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.jsontext import dumps
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import Rejected
from gate.schema.flaws import schema_flaws
from gate.schema.matchers.likeness import plain_form
from gate.schema.shapes import Shape, contradiction_at
from gate.suite.cases.selection import chosen_names
from gate.suite.config.reading import Config, ConfiguredTarget
from gate.suite.formats.writing import expectation, literal, require_new, to_yaml
from gate.suite.load import load_tools
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.variables import escape_slots
from gate.system import disk, user_files
from gate.system.pool import Progress, run_jobs
from gate.targets.app.client import speaking
from gate.targets.app.first_look import first_look
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget

_MOST_OF_AN_ENUM = 12


@dataclass(frozen=True, slots=True)
class Brief:
    """Describes one case for a model to draft, and what the draft must look like."""

    tool: OfferedTool
    name: str
    task: str
    calls: bool = True
    values: JsonObject = field(default_factory=dict)  # arguments that the draft must have
    without: tuple[str, ...] = ()  # arguments that it must not have

    @property
    def id(self) -> str:
        return f"{self.tool.tool.name}/{self.name}"


def briefs(offered: OfferedTool, others: list[OfferedTool]) -> Iterator[Brief]:
    form = offered.shape.forms[0]
    yield Brief(offered, "plain", "It plainly needs this tool, and gives every detail.")
    if optional := tuple(key for key in form.declared if key not in form.required):
        task = f"It gives the required details, and says nothing of: {', '.join(optional)}."
        yield Brief(offered, "omitted-options", task, without=optional)
    if form.required:
        key = form.required[0]
        task = f"It needs this tool but leaves out {key}, so that the assistant must ask."
        yield Brief(offered, f"missing-{key}", task, calls=False)
    for key in form.declared:
        if contradiction_at(offered.shape, key):
            continue
        shape = form.child(key)
        members = [
            value for values in shape.keyword("enum") for value in values if value is not None
        ]
        for value in members[:_MOST_OF_AN_ENUM]:
            yield Brief(
                offered,
                f"{key}-{value}",
                f"It makes clear that {key} is {dumps(value)}.",
                values={key: value},
            )
        types = {kind for each in shape.forms if each.keyword("type") for kind in each.types}
        if {"date", "date-time"} & {*shape.keyword("format")} or "date" in key.lower().split("_"):
            yield Brief(
                offered,
                f"odd-{key}",
                f"It writes {key} in an unusual but clear way, with the year.",
            )
        elif "integer" in types and not members:
            yield Brief(offered, f"odd-{key}", f"It writes {key} in words, or with separators.")
    if neighbour := max(others, key=lambda other: _likeness(offered, other), default=None):
        near = f"{neighbour.tool.name} ({neighbour.tool.description})"
        yield Brief(
            offered,
            f"not-{neighbour.tool.name}",
            f"It needs this tool, though it sounds a little like a job for {near}.",
        )
    yield Brief(
        offered,
        "no-tool",
        "It is on this tool's subject, but is small talk that needs no tool.",
        calls=False,
    )


def _likeness(one: OfferedTool, other: OfferedTool) -> float:
    first, second = (
        f"{t.tool.name} {t.tool.description} {t.shape.forms[0].declared}".lower().split()
        for t in (one, other)
    )
    return SequenceMatcher(None, first, second).ratio()


_SYSTEM = (
    "You write test cases for an assistant that has tools. Invent one realistic message from a "
    "user, with made-up details, and hand it in by calling save_case once."
)
_TRIES = 2


@dataclass(slots=True)
class Drafted:
    cases: dict[str, JsonObject] = field(default_factory=dict)
    notices: list[Problem] = field(default_factory=list)
    unanswered: bool = False


def generate(
    options: Options, patterns: tuple[str, ...], output: Path, progress: Progress
) -> Drafted:
    require_new(output)
    config = options.read_config()
    models = [
        t
        for t in config.targets(options.filters.target, live=True)
        if t.chosen and not t.endpoint.is_agent
    ]
    disk.require_writable(output)
    budget = Budget(config.limits.max_requests, "`max_requests` was reached")
    if models and models[0].endpoint.app:
        tools, endpoint = _from_app(config, models[0], budget)
    else:
        tools = load_tools(config, models[0] if models else None)
        if not models:
            raise InvalidInput(Problem("no target is a model", "add one, or pass --model"))
        endpoint = models[0].endpoint
    tools = {name: offered for name, offered in tools.items() if offered.tool.is_function}
    if not tools:
        advice = "write the cases for a provider's own tools yourself"
        raise InvalidInput(Problem("no tool is a function, so there is nothing to draft", advice))
    names = chosen_names("--tool", patterns, tools)
    wanted = [b for n in names for b in briefs(tools[n], [t for k, t in tools.items() if k != n])]
    client = Client(endpoint, budget)
    drafted = Drafted()
    jobs = (partial(_draft, brief, client, drafted) for brief in wanted)
    try:
        run_jobs(jobs, config.limits.concurrency, progress, client.release)
    except KeyboardInterrupt:
        drafted.unanswered = True  # what has been paid for is still written
    client.close()
    by_prompt: dict[str, JsonObject] = {}
    for case in (drafted.cases[brief.id] for brief in wanted if brief.id in drafted.cases):
        if (first := by_prompt.setdefault(case["prompt"], case)) is not case:
            drafted.notices.append(
                Problem(f"no draft for `{case['id']}`: it repeats `{first['id']}`")
            )
    drafted.cases = {case["id"]: case for case in by_prompt.values()}
    drafted.notices = config.masked(drafted.notices)
    if drafted.cases:
        comments = [
            f"Drafted by {endpoint.model}: model-labelled, and awaiting review.",
            "Check each prompt against what it expects, then remove its `review: pending`.",
        ]
        user_files.create(
            output, [to_yaml({"cases": list(by_prompt.values())}, "dataset", comments)]
        )
    return drafted


def _from_app(config: Config, target: ConfiguredTarget, budget: Budget) -> tuple[Toolbox, Endpoint]:
    """Give the tools that an application starts with, and the model behind it."""
    config.raise_problems()
    try:
        look = first_look(target.endpoint, config.spec.vars | target.spec.vars, budget)
        request = look.request
        tools = look.tools()
    except InvalidInput as error:
        raise InvalidInput(*config.masked(target.location.at("app").claim(error))) from None
    assert request.native
    endpoint = speaking(target.endpoint, request.native.protocol)
    return tools, replace(endpoint, app=None, model=endpoint.model or request.model)


def _draft(brief: Brief, client: Client, drafted: Drafted) -> None:
    request = _request(brief)
    for _ in range(_TRIES):
        try:
            drafted.cases[brief.id] = _case(brief, _ask(client, request, Ledger(brief.id)))
            return
        except NoAnswer as error:
            drafted.unanswered = True
            drafted.notices.append(Problem(f"the model gave no answer: {error}"))
            return
        except ValueError as error:
            why = str(error)
            again = Message(
                "user", f"{request.messages[0].text}\nAn earlier draft was refused: {why}"
            )
            request = replace(request, messages=(again,))
    drafted.notices.append(Problem(f"no draft for `{brief.id}`: {why}"))


def _request(brief: Brief) -> Request:
    tool = brief.tool.tool
    properties: JsonObject = {"prompt": {"type": "string", "description": "What the user says"}}
    task = f"The tool is {tool.name}: {tool.description}\nWrite a user's message. {brief.task}"
    if brief.calls:
        properties["arguments"] = tool.parameters
        task += "\nAlso give the arguments that the right call has."
    else:
        task += f"\nIts parameters: {jsontext.dumps(tool.parameters)}"
    # References in the tool's schema are resolved from the root.
    shared: JsonObject = {
        key: tool.parameters[key] for key in ("$defs", "definitions") if key in tool.parameters
    }
    schema = {"type": "object", "properties": properties, "required": list(properties), **shared}
    save = Tool("save_case", "Save the test case.", schema)
    return Request(_SYSTEM, (Message("user", task),), (save,), "required", temperature=0.7)


def _ask(client: Client, request: Request, ledger: Ledger) -> Reply:
    with suppress(Rejected):
        return client.ask(request, ledger)
    return client.ask(replace(request, tool_choice="auto"), ledger)


def _case(brief: Brief, reply: Reply) -> JsonObject:
    """Raises `ValueError` with the reason to refuse the draft."""
    try:
        draft = jsontext.loads(reply.calls[0].arguments if reply.calls else reply.text)
    except ValueError:
        raise ValueError(reply.fault_detail or "it is not JSON") from None
    prompt = draft.get("prompt") if isinstance(draft, dict) else None
    if (
        not isinstance(prompt, str)
        or not prompt.strip()
        or not prompt.replace("\n", "").isprintable()
    ):
        raise ValueError("it has no prompt")
    calls = []
    if brief.calls:
        arguments, form = draft.get("arguments", {}), brief.tool.shape.forms[0]
        if flaws := schema_flaws(arguments, brief.tool.shape):
            raise ValueError(f"it does not fit the schema: {flaws[0]}")
        wrong = [
            key for key, v in brief.values.items() if not jsontext.equal(arguments.get(key), v)
        ]
        if wrong := wrong + [key for key in brief.without if arguments.get(key) is not None]:
            raise ValueError(f"its `{wrong[0]}` is not as the brief asks")
        expected = {key: _expected(v, form.child(key), prompt) for key, v in arguments.items()}
        absent = {key: {"$absent": True} for key in brief.without}
        calls = [{"tool": brief.tool.tool.name, "arguments": expected | absent}]
    asked = escape_slots({"prompt": prompt, "expect": expectation(calls)})
    marks = {"labelled_by": "model", "review": "pending"}
    return {"id": brief.id[:200], **asked, "tags": ["generated"], "metadata": marks}


def _expected(value: Json, shape: Shape, prompt: str) -> Json:
    """Free text may be worded in many right ways, unless the prompt spells it out."""
    if not isinstance(value, str) or any(
        map(shape.keyword, ("enum", "const", "format", "pattern"))
    ):
        return literal(value)
    is_given = " " not in value or plain_form(value) in plain_form(prompt)
    return {"$like": value} if is_given else {"$any": True}
