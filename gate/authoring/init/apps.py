"""The files of a new suite for an application, made from the request that it sends."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from gate.authoring.init import scaffold, workflows
from gate.authoring.init.flags import AppFlags
from gate.core.chat import JsonObject, Request, Tool
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import dumps
from gate.core.programs import App, EndingKind
from gate.privacy.masking import Masker
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import PROTOCOLS, VENDORS
from gate.suite.checking import Loading
from gate.suite.config.endpoints import EndpointReader
from gate.suite.config.overrides import DEFAULT_CONFIG, Host, Overrides
from gate.suite.config.programs import slots_of
from gate.suite.config.reading import masked_problem, read_config
from gate.suite.config.spec import TargetSpec
from gate.suite.formats.document import FLAGS
from gate.suite.formats.writing import to_yaml
from gate.system.files import Files
from gate.targets.app.first_look import FirstLook, first_look
from gate.targets.app.held_back import forces_unnamed
from gate.targets.app.running import Look
from gate.targets.pacing import Budget

_MOST_FORWARDED = 20
_WIDTH = 70


def plan(overrides: Overrides, provider: str | None, flags: AppFlags) -> scaffold.Plan:
    """Start the application, and plan a suite for what it showed."""
    reader = EndpointReader(Loading(Files()), Host())
    given: JsonObject = {"provider": provider} if provider else {}
    given |= {"timeout": flags.timeout} if flags.timeout else {}
    try:
        return _plan(reader, given | overrides.for_target(), flags.as_config())
    except InvalidInput as error:
        masker = Masker(reader.secrets)
        raise InvalidInput(*(masked_problem(masker, each) for each in error.problems)) from None


def _plan(reader: EndpointReader, target: JsonObject, app: JsonObject) -> scaffold.Plan:
    names_place = "provider" in target or "base_url" in target
    stand_in = {} if names_place else {"provider": "openai"}  # nothing is sent there
    earlier = _app_in_config()
    if earlier and earlier.first_prompt:
        app["first_prompt"] = earlier.first_prompt
    if earlier and earlier.start and "start" in app:
        app |= {
            key: getattr(earlier, key) for key in ("headers", "before") if getattr(earlier, key)
        }
    if earlier and earlier.run_tools:
        target = target | {"run_tools": list(earlier.run_tools)}
    written = stand_in | target | {"app": app}
    endpoint = _endpoint(reader, written)
    has_login = bool(endpoint.key or endpoint.aws or not endpoint.key_variable)
    look, request = _look(endpoint, written, may_send=names_place and has_login)
    greeting, volatile = look.opening.prompt, look.volatile_patterns()
    assert request.native
    protocol, masker = request.native.protocol, Masker(reader.secrets)
    if target.get("protocol", protocol) != protocol:
        message = f"--protocol is {target['protocol']}, and the app speaks {protocol}"
        raise InvalidInput(Problem(message, "leave the flag out"))
    summary = list(_what_was_seen(request, masker))
    notices = list(_doubts(app, greeting, request, reader.secrets))
    if not names_place:
        route = request.envelope.route
        provider = provider_of(protocol, target.get("model", request.model))
        provider = route if route in VENDORS and route not in ("openai", "azure") else provider
        target = {"provider": provider or "openai"} | target
        advice = "if the model is elsewhere, change `provider` in the config, or set `base_url`"
        if provider:
            summary.append(f"The provider seems to be {provider}: {advice}.")
        else:
            message = "the model's name does not tell its provider, so the config says openai"
            notices.append(Problem(message, advice))
    if volatile:
        app["volatile"] = volatile
        summary.append(
            f"Some of its request changes by itself, so `volatile` ignores {listed(volatile)}."
        )
    target["app"] = app
    summary.append("None of its tools will run: each gets a stand-in, unless `run_tools` names it.")
    comments = ["The tools, prompt and model come from the app's own request, on every run."]
    hand_offs = [tool.name for tool in request.tools if is_named_like_a_hand_off(tool)]
    # By name and not by a glob, so that a tool which is added later never runs unasked.
    if suggested := [*hand_offs, *sorted(look.seen.visit.forced_tools)]:
        line = f"run_tools: {dumps(suggested)}"
        comments += ["If these only hand off or shape an answer, add this to the target:", line]
        message = f"the app may need {listed(suggested)} to run before it goes on"
        notices.append(Problem(message, f"if they do nothing else, add `{line}` to the target"))
    if earlier and volatile:
        message = f"{DEFAULT_CONFIG} is kept, so it may lack `volatile`"
        notices.append(Problem(message, f"the whole target would be {dumps(target)}"))
    repository = workflows.Repository.around_here()
    steps = workflows.install_steps(repository, workflows.program_of(app))
    if not steps:
        message = "no file here tells how to install the app"
        notices.append(Problem(message, f"add the steps for that to {repository.workflow_path}"))
    endpoint = _endpoint(reader, target)
    steps = [*(steps or ["# Install your app here."]), *scaffold.model_steps(endpoint)]
    variable = endpoint.key_variable
    config = {"targets": {"assistant": target}} | scaffold.USUAL_SETTINGS
    files = {
        DEFAULT_CONFIG: to_yaml(config, "config", comments),
        scaffold.STARTER_CASES: scaffold.starter_cases(look.tools()),
        repository.workflow_path: workflows.workflow(repository, variable, steps),
    }
    notices = [masked_problem(masker, notice) for notice in notices]
    return scaffold.Plan(files, variable, list(map(masker.text, summary)), notices)


def _app_in_config() -> App | None:
    with suppress(InvalidInput):  # a config that cannot be read is kept, and `init` says so
        targets = read_config().targets(live=False)
        return next((each.endpoint.app for each in targets if each.endpoint.app), None)
    return None


def _endpoint(reader: EndpointReader, target: JsonObject) -> Endpoint:
    read = reader.read(TargetSpec, "assistant", target, FLAGS, live=False, flags={})
    if read is None or reader.loading.problems:
        raise InvalidInput(*reader.loading.problems)
    return read[1]


def _look(endpoint: Endpoint, written: JsonObject, *, may_send: bool) -> tuple[FirstLook, Request]:
    """Greet the app, and give the request that this led to."""
    look = first_look(endpoint, {})
    needs_model = (
        look.seen.visit.was_heard and not look.seen.request and not look.seen.visit.unreadable
    )
    assert endpoint.app
    forced = sorted(look.seen.visit.forced_tools.difference(endpoint.app.run_tools))
    if needs_model and forced:
        way_out = _write_config("`run_tools`", written | {"run_tools": forced})
        raise InvalidInput(*map(forces_unnamed, forced), way_out)
    if needs_model and may_send:
        budget = Budget(_MOST_FORWARDED, f"it sent {_MOST_FORWARDED} requests with no tool")
        look = first_look(endpoint, {}, budget)
    try:
        request = look.request
    except InvalidInput as error:
        raise InvalidInput(
            *error.problems, *_ways_out(endpoint.app, written, look.seen, may_send)
        ) from None
    return look, request


def _ways_out(app: App, written: JsonObject, seen: Look, has_sent: bool) -> Iterator[Problem]:
    may_need_another = seen.ending.kind is EndingKind.ANSWERED and not seen.visit.unreadable
    if not seen.visit.was_heard and app.command and "prompt" not in slots_of(app):
        message = "--app has no {{prompt}}, so the message went to the app's standard input"
        yield Problem(message, "if the app takes it as an argument, put {{prompt}} there")
    if seen.visit.asides and not has_sent:
        message = "its requests without tools were answered by the gate, and not by a model"
        yield Problem(
            message, "for a guardrail's real answer, give its provider or base URL, and key"
        )
    if may_need_another and not app.first_prompt:
        target = written | {"app": written["app"] | {"first_prompt": "YOUR PROMPT"}}
        yield _write_config("`app.first_prompt`", target)


def _write_config(key: str, target: JsonObject) -> Problem:
    config = dumps({"targets": {"assistant": target}} | scaffold.USUAL_SETTINGS)
    advice = f"write this there, with your own values, and run `init` again: {config}"
    return Problem(f"{key} is read from {DEFAULT_CONFIG}", advice)


def _what_was_seen(request: Request, masker: Masker) -> Iterator[str]:
    assert request.native
    yield "The app sent this request:"
    yield f"  Model   {_short(request.model) or 'not named'}, over {request.native.protocol}"
    yield f"  Prompt  {_short(masker.text(request.system)) or 'none'}"
    yield f"  {counted(len(request.tools), 'tool')}"
    width = max(len(_short(tool.name)) for tool in request.tools)
    for tool in request.tools:
        about = masker.text(tool.description)
        if not tool.is_function:
            about = "(not a function, so it gets no starter case)"
        yield f"    {_short(tool.name):{width}}  {_short(about)}".rstrip()
    yield ""


def _short(text: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 1]}…"


def _doubts(
    app: JsonObject, greeting: str, request: Request, secrets: set[str]
) -> Iterator[Problem]:
    if not any(greeting in text for text in (request.system, *(m.text for m in request.messages))):
        message = f'the app was given "{greeting}", and its request does not hold that'
        advice = (
            "unless it rewords its input, no case reaches it: put {{prompt}} where it reads one"
        )
        yield Problem(message, advice)
    for name, value in app.get("env", {}).items():
        if value and value in secrets:
            advice = f"if it is a real secret, write ${{{name}}} there in its place"
            yield Problem(f"the value of {name} is written into {DEFAULT_CONFIG}", advice)
    program = workflows.program_of(app)
    if os.path.isabs(program):
        advice = "in the config, name it by a relative path, or by a name on PATH"
        yield Problem(f"a CI runner may not have {program}", advice)


# Many vendors speak OpenAI's protocols, so there only the model's name can tell them apart.
_BY_MODEL = {
    r"(gpt-(?!oss)|chatgpt-|o\d|codex-|ft:).*": "openai",
    r"[\w.-]+/.+": "openrouter",
    r".+:.+": "ollama",
    r"claude-.*": "anthropic",
    r"gemini-.*": "gemini",
    r"deepseek-.*": "deepseek",
    r"(mistral|ministral|magistral|codestral|devstral)-.*": "mistral",
}
_HAND_OFF_NAME = re.compile(r"(?i)(transfer|hand_?off)_?(back_?)?to")


def provider_of(protocol: str, model: str) -> str | None:
    if not protocol.startswith("openai"):
        return PROTOCOLS[protocol.removesuffix("-invoke")]
    return next((name for known, name in _BY_MODEL.items() if re.fullmatch(known, model)), None)


def is_named_like_a_hand_off(tool: Tool) -> bool:
    return tool.is_function and bool(_HAND_OFF_NAME.match(tool.name))
