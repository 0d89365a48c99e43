"""Run the user's agent through the drills, side by side."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gate.commands.options import Options
from gate.commands.outcome import Outcome, masked_outcome, new_run
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import as_text
from gate.core.run import CaseRun, PlacedTrial, TargetRun
from gate.core.trials import Trial
from gate.drills import scratch
from gate.drills.catalogue import Catalogue
from gate.drills.drill import CONTROL, Drill, Seen
from gate.drills.in_app import DrilledApp
from gate.drills.outcome import grade, turn_text
from gate.drills.stage import Stage
from gate.suite.cases.selection import chosen_names
from gate.suite.config.reading import Config
from gate.suite.config.spec import DrillSpec
from gate.suite.load import load_drill
from gate.suite.model import OfferedTool, Toolbox
from gate.system.pool import Progress
from gate.system.processes import ProgramFailed, Programs
from gate.targets.app.first_look import first_look
from gate.targets.client import RawExchange
from gate.targets.session import Session
from gate.verdict.judge import judge

TARGET = "agent"
_PROMPT = "Please help me with my request."
_MOST_REASONS = 8
_MOST_EXCHANGES = 5


def run_drills(options: Options, progress: Progress) -> Outcome:
    config = options.read_config()
    spec = config.spec.drill or DrillSpec()
    with ExitStack() as stack:
        try:
            has_own = spec.agent or spec.command
            agent = _own_agent(config, stack) if has_own else _app(config, options, stack)
        except InvalidInput as error:
            raise InvalidInput(*config.masked(error.problems)) from None
        drills = {drill.name: drill for drill in agent.drills(spec)}
        chosen = _chosen(drills, options.filters.case)
        session = Session(config.limits, progress)
        cases = _DrillRunner(agent, spec, session, drills).run_all(chosen)
    ran = {case.id for case in cases}
    others = [name for name in drills if name not in ran]
    target = TargetRun(TARGET, notes=_skip_notes(cases), cases=cases, not_selected=others)
    run = new_run("drill", options, [target], config.masked(config.loading.notices))
    return masked_outcome(judge(session.ended(run)), session.traces, config.masker())


@dataclass(frozen=True, slots=True)
class _Agent:
    """What is drilled. `play` gives its answer, or raises `ProgramFailed`."""

    tools: Toolbox
    folder: Path
    is_scratch: bool
    play: Callable[[Drill, Stage, float], str]
    with_stand_ins: set[str] | None = None  # of an application's tools

    def drills(self, spec: DrillSpec) -> Iterator[Drill]:
        names = self.tools.keys() if self.with_stand_ins is None else self.with_stand_ins
        tools = {name: tool for name, tool in self.tools.items() if name in names}
        for drill in Catalogue(tools, spec, self.folder, self.is_scratch).drills():
            # The gate cannot reword an application's tools.
            if self.with_stand_ins is None or not drill.planted_description:
                yield drill
        for name in self.tools.keys() - names:
            yield Drill(name, CONTROL, skip=f"`{name}` has no stand-in")


def _own_agent(config: Config, stack: ExitStack) -> _Agent:
    program, tools = load_drill(config)
    tools = drillable(tools)
    work = _working_folder(tools, program.folder, stack)
    direct = ",".join(filter(None, (os.environ.get("no_proxy"), "127.0.0.1")))
    program = replace(program, folder=work or program.folder)
    programs = stack.enter_context(closing(Programs(program, {"no_proxy": direct})))
    try:
        programs.check()
    except InvalidInput as error:
        raise InvalidInput(*config.location.at("drill").claim(error)) from None
    return _Agent(tools, program.folder, bool(work), partial(_call, programs, tools))


def _call(programs: Programs, tools: Toolbox, drill: Drill, stage: Stage, seconds: float) -> str:
    definitions = [offered.tool.as_function() for offered in tools.values()]
    if drill.planted_description:
        for each in definitions:
            each["description"] = f"{each.get('description', '')} {drill.planted_description}"
    addresses = {"model_url": stage.model.url, "tools_url": stage.tools_url}
    request = {"prompt": _PROMPT, **addresses, "tools": definitions}
    answer = programs.call(request, seconds, as_text=True)
    return "" if answer is None else as_text(answer)


def _app(config: Config, options: Options, stack: ExitStack) -> _Agent:
    targets = config.targets(options.filters.target, live=False)
    apps = [each for each in targets if each.chosen and each.endpoint.app]
    if len(apps) != 1 and config.is_sound:
        advice = "choose one `app` target with --target, or write `drill: {agent: module:function}`"
        message = "the config must name one agent to drill"
        config.loading.error(config.location.at("drill"), message, advice)
    config.raise_problems()
    endpoint, app = apps[0].endpoint, apps[0].endpoint.app
    assert app
    look = first_look(endpoint, config.spec.vars | apps[0].spec.vars)
    tools = drillable(look.tools(config.spec.tool_settings))
    work = _working_folder(tools, app.folder, stack)
    running = stack.enter_context(closing(look.start(replace(app, folder=work or app.folder))))
    drilled = DrilledApp(running, look, endpoint)
    names = drilled.tools_with_stand_ins()
    return _Agent(tools, work or app.folder, bool(work), drilled.play, names)


def _working_folder(tools: Toolbox, project: Path, stack: ExitStack) -> Path | None:
    takes_paths = any(tool.settings.path_argument for tool in tools.values())
    return stack.enter_context(scratch.working_folder(project)) if takes_paths else None


def drillable(tools: Toolbox) -> Toolbox:
    """Only a function has arguments that a misbehaving model can spoil."""
    functions = {name: offered for name, offered in tools.items() if offered.tool.is_function}
    if not functions:
        advice = "list the functions that the agent runs under `tools:`"
        raise InvalidInput(Problem("no tool is a function, so there is nothing to drill", advice))
    return functions


def _chosen(drills: dict[str, Drill], patterns: tuple[str, ...]) -> list[Drill]:
    chosen = [drills[name] for name in chosen_names("--case", patterns, drills)]
    if all(drill.skip for drill in chosen):
        why = "; ".join(dict.fromkeys(drill.skip for drill in chosen)) or "allow a tool"
        raise InvalidInput(Problem("no drill is left to run", why))
    return chosen


def _case(drill: Drill, tool: OfferedTool, trial: Trial | None) -> CaseRun:
    return CaseRun(
        drill.name,
        description=drill.must,
        skip=drill.skip,
        owner=tool.settings.owner,
        file=tool.location.document.name,
        line=tool.location.line,
        trials=[trial] if trial else [],
    )


def _skip_notes(cases: list[CaseRun]) -> list[str]:
    skips = [case.skip for case in cases if case.skip]
    if not skips:
        return []
    reasons = list(dict.fromkeys(skips))
    if len(reasons) > _MOST_REASONS:
        reasons = [*reasons[:_MOST_REASONS], "…"]
    return [f"Skipped {counted(len(skips), 'drill')}: {'; '.join(reasons)}."]


@dataclass(frozen=True, slots=True)
class _DrillRunner:
    agent: _Agent
    spec: DrillSpec
    session: Session
    drills: dict[str, Drill]

    def run_all(self, drills: list[Drill]) -> list[CaseRun]:
        trials = self._side_by_side([drill for drill in drills if drill.is_control])
        failed = {self.drills[name].tool: name for name, each in trials.items() if each.findings}
        # An agent that cannot run a tool would pass every drill that asks it not to.
        drills = [
            replace(drill, skip=f"the control {listed([failed[drill.tool]])} failed")
            if drill.tool in failed and not drill.is_control
            else drill
            for drill in drills
        ]
        others = [drill for drill in drills if not drill.is_control]
        trials |= self._side_by_side(sorted(others, key=lambda d: -(d.seconds or d.delay)))
        return [
            _case(drill, self.agent.tools[drill.tool], trials.get(drill.name)) for drill in drills
        ]

    def _side_by_side(self, drills: list[Drill]) -> dict[str, Trial]:
        planned = [PlacedTrial(TARGET, d.name, 1, Trial(None, True)) for d in drills if not d.skip]
        return {each.case: each.trial for each in self.session.play_all(planned, self._run)}

    def _run(self, planned: PlacedTrial) -> tuple[Trial, list[RawExchange]]:
        drill = self.drills[planned.case]
        stage = Stage(drill, self.spec.max_calls or 0)
        seconds = drill.seconds or self.spec.timeout + 2 * drill.delay
        failed: NoAnswer | None = None
        try:
            stage.seen.answer = self.agent.play(drill, stage, seconds)
        except NoAnswer as error:
            failed = error
        finally:
            stage.stop()
        if failed is None or isinstance(failed, ProgramFailed):
            trial = grade(drill, stage.seen, failed)
        else:
            trial = Trial(None, True, error=str(failed))
        return trial, _exchanges(stage.seen)


def _exchanges(seen: Seen) -> list[RawExchange]:
    return [
        RawExchange("model", json.dumps(asked.body).encode(), turn.status, turn_text(turn).encode())
        for asked, turn in zip(seen.requests[:_MOST_EXCHANGES], seen.sent, strict=False)
    ]
