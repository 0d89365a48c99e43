"""Read how to start a user's own code: a function, a command or an application."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from gate.core.errors import Problem
from gate.core.programs import App, Program
from gate.suite.checking import Loading
from gate.suite.config.spec import AppSpec, TargetSpec
from gate.suite.formats.document import Location
from gate.suite.model import Case
from gate.suite.variables import slots_in


def read_function(
    entry: str | None, python: str | None, location: Location, loading: Loading
) -> Program:
    if not re.fullmatch(r"[\w.]+:[\w.]+", entry or ""):
        advice = "write it as module:function, such as myapp.agent:run"
        loading.error(location, "the agent's function is missing or miswritten", advice)
    found = _find(python, location, loading) if python else _default_python(location, loading)
    return Program(_folder(location), entry=entry or "", python=found)


def read_command(written: str | list[str] | None, location: Location, loading: Loading) -> Program:
    try:
        words = shlex.split(written) if isinstance(written, str) else list(written or ())
    except ValueError:
        words = []
    if not words or any("\0" in word for word in words):
        loading.error(
            location, "`command` is missing or miswritten", "write it as [node, agent.js]"
        )
        return Program(_folder(location))
    return Program(_folder(location), command=(_find(words[0], location, loading), *words[1:]))


def _default_python(location: Location, loading: Loading) -> str:
    """Return nothing for the gate's own Python, unless that is the host Action's private one."""
    if not os.environ.get("TOOLCALL_GATE_ON_HOST"):
        return ""
    found = shutil.which("python") or shutil.which("python3")
    if not found:
        advice = "run actions/setup-python before this step, or name an interpreter in `python`"
        loading.error(location, "there is no `python` on the job's PATH", advice)
    return found or ""


def _folder(location: Location) -> Path:
    return location.document.folder.absolute()


def _find(name: str, location: Location, loading: Loading) -> str:
    found = shutil.which(_folder(location) / name if re.search(r"[/\\]", name) else name)
    if not found:
        advice = "install it, or make it executable"
        if os.environ.get("TOOLCALL_GATE_IN_CONTAINER"):
            advice = "the Action's container has only Python: use `org/toolcall-gate/host@v1`"
        loading.error(location, f"there is no program `{name}` to run", advice)
    return str(found or name)


OWN_SLOTS = {"prompt", "history", "model_url", "session"}
_WAYS = ("command", "entry", "start")
_GOES_WITH = {
    "python": "entry",
    "url": "start",
    "body": "start",
    "headers": "start",
    "before": "start",
}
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
    named = spec.stand_ins if isinstance(spec.stand_ins, dict) else {}
    return App(
        folder=location.document.folder.absolute(),
        command=command,
        entry=entry,
        python=python,
        start=start,
        url=spec.url or "",
        body=spec.body,
        headers=spec.headers,
        before=[each.model_dump() for each in spec.before],
        env=spec.env,
        volatile=tuple(spec.volatile),
        first_prompt=spec.first_prompt,
        run_tools=tuple(target.run_tools),
        stand_ins=None if spec.stand_ins is False else named,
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
    return slots_in([*app.command, *app.start, app.env, app.body, app.url, app.headers, app.before])


def missing_variables(app: App, cases: tuple[Case, ...]) -> Iterator[Problem]:
    for slot in sorted(slots_of(app) - OWN_SLOTS):
        case = next((c for c in cases if slot not in c.variables and not c.skip), None)
        if case:
            message = f"`app` uses {{{{{slot}}}}}, and case `{case.id}` has no value for it"
            yield Problem(message, "add it to `vars`, here or in the config", case.file, case.line)
