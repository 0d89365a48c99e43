"""Read a target's `app`."""

import re
from collections.abc import Iterator

from gate.core.app import App
from gate.core.errors import Problem
from gate.suite.checking import Loading
from gate.suite.formats.document import Location
from gate.suite.model import Case
from gate.suite.programs import read_command, read_function
from gate.suite.spec import AppSpec, TargetSpec
from gate.suite.variables import slots_in

OWN_SLOTS = {"prompt", "history", "model_url"}
_WAYS = ("command", "entry", "start")
_GOES_WITH = {"python": "entry", "url": "start", "body": "start"}
_LOCAL_URL = re.compile(r"(http://(localhost|127\.0\.0\.1|\[::1\])(:(\d{1,5}|\$PORT))?)?(/\S*)?")


def read_app(target: TargetSpec, location: Location, loading: Loading) -> App:
    """`location` is the target's own."""
    spec, here = target.app, location.at("app")
    assert spec
    _check_keys(spec, here, loading)
    if not target.provider and not target.base_url:
        advice = "add `provider`, such as openai, or `base_url`"
        loading.error(location, "an `app` target must say where the real model is", advice)
    for key in ("tools", "system", "system_file"):
        if target.given(key):
            message = f"`{key}` has no effect with `app`, whose own request is tested"
            loading.error(location.at(key), message, "remove it")
    command: tuple[str, ...] = ()
    start: tuple[str, ...] = ()
    entry = python = ""
    if spec.command:
        command = read_command(spec.command, here.at("command"), loading).command
    elif spec.start:
        start = read_command(spec.start, here.at("start"), loading).command
    elif spec.entry:
        function = read_function(spec.entry, spec.python, here.at("entry"), loading)
        entry, python = function.entry, function.python
    return App(
        folder=location.document.folder.absolute(),
        command=command,
        entry=entry,
        python=python,
        start=start,
        url=spec.url or "",
        body=spec.body,
        env=spec.env,
        volatile=tuple(spec.volatile),
        first_prompt=spec.first_prompt,
        run_tools=tuple(target.run_tools),
        protocol=target.protocol or "",
        sets_stream=target.given("stream"),
    )


def _check_keys(spec: AppSpec, location: Location, loading: Loading) -> None:
    if len([way for way in _WAYS if getattr(spec, way)]) != 1:
        advice = "give one of `command`, `entry` and `start`"
        loading.error(location, "`app` needs exactly one way to start it", advice)
    for key, way in _GOES_WITH.items():
        if spec.given(key) and not getattr(spec, way):
            loading.error(location.at(key), f"`{key}` has no effect without `{way}`", "remove it")
    if not spec.start:
        return
    if not spec.url or not _LOCAL_URL.fullmatch(spec.url):
        message = "`start` needs a `url` on this machine, to send each case to"
        loading.error(location.at("url"), message, "write a path, such as /api/chat")
    if "prompt" not in slots_in([spec.body, spec.env]):
        advice = 'write the JSON that the route takes, as in `body: {message: "{{prompt}}"}`'
        loading.error(location.at("body"), "`body` does not hold {{prompt}}", advice)


def slots_of(app: App) -> set[str]:
    return slots_in([*app.command, *app.start, app.env, app.body])


def missing_variables(app: App, cases: tuple[Case, ...]) -> Iterator[Problem]:
    for slot in sorted(slots_of(app) - OWN_SLOTS):
        case = next((c for c in cases if slot not in c.variables and not c.skip), None)
        if case:
            message = f"`app` uses {{{{{slot}}}}}, and case `{case.id}` has no value for it"
            yield Problem(message, "add it to `vars`, here or in the config", case.file, case.line)
