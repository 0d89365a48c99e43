"""Run the user's agent through the drills, side by side."""

import json
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from gate.commands.options import Options
from gate.commands.outcome import Outcome, masked_outcome, new_run
from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import as_text
from gate.core.run import CaseRun, PlacedTrial, TargetRun
from gate.core.trials import Trial
from gate.drills import scratch
from gate.drills.catalogue import Catalogue
from gate.drills.drill import Drill, Seen
from gate.drills.outcome import grade, turn_text
from gate.drills.stage import Stage
from gate.suite.cases.selection import chosen_names
from gate.suite.config.spec import DrillSpec
from gate.suite.load import load_drill
from gate.suite.model import OfferedTool, Toolbox
from gate.system.pool import Progress
from gate.system.processes import ProgramFailed, Programs
from gate.targets.client import RawExchange
from gate.targets.session import Session
from gate.verdict.judge import judge

TARGET = "agent"
_PROMPT = "Please help me with my request."
_MOST_REASONS = 8
_MOST_EXCHANGES = 5


def run_drills(options: Options, progress: Progress) -> Outcome:
    config = options.read_config()
    spec, program, tools = load_drill(config)
    tools = drillable(tools)
    with ExitStack() as stack:
        work = None
        if any(tool.settings.path_argument for tool in tools.values()):
            work = stack.enter_context(scratch.working_folder(program.folder))
        program = replace(program, folder=work or program.folder)
        drills = {d.name: d for d in Catalogue(tools, spec, program.folder, bool(work)).drills()}
        chosen = _chosen(drills, options.filters.case)
        direct = ",".join(filter(None, (os.environ.get("no_proxy"), "127.0.0.1")))
        programs = stack.enter_context(closing(Programs(program, {"no_proxy": direct})))
        try:
            programs.check()
        except InvalidInput as error:
            raise InvalidInput(*config.masked(config.location.at("drill").claim(error))) from None
        session = Session(config.limits, progress)
        cases = _DrillRunner(tools, spec, programs, session, drills).run_all(chosen)
    ran = {case.id for case in cases}
    others = [name for name in drills if name not in ran]
    target = TargetRun(TARGET, notes=_skip_notes(cases), cases=cases, not_selected=others)
    run = new_run("drill", options, [target], config.masked(config.loading.notices))
    return masked_outcome(judge(session.ended(run)), session.traces, config.masker())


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
    tools: Toolbox
    spec: DrillSpec
    programs: Programs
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
        return [_case(drill, self.tools[drill.tool], trials.get(drill.name)) for drill in drills]

    def _side_by_side(self, drills: list[Drill]) -> dict[str, Trial]:
        planned = [PlacedTrial(TARGET, d.name, 1, Trial(None, True)) for d in drills if not d.skip]
        return {each.case: each.trial for each in self.session.play_all(planned, self._run)}

    def _run(self, planned: PlacedTrial) -> tuple[Trial, list[RawExchange]]:
        drill = self.drills[planned.case]
        stage = Stage(drill, self.spec.max_calls or 0)
        seconds = drill.seconds or self.spec.timeout + 2 * drill.delay
        request = {
            "prompt": _PROMPT,
            "model_url": stage.model.url,
            "tools_url": stage.tools_url,
            "tools": self._definitions(drill),
        }
        failed: NoAnswer | None = None
        try:
            answer = self.programs.call(request, seconds, as_text=True)
            stage.seen.answer = "" if answer is None else as_text(answer)
        except NoAnswer as error:
            failed = error
        finally:
            stage.stop()
        if failed is None or isinstance(failed, ProgramFailed):
            trial = grade(drill, stage.seen, failed)
        else:
            trial = Trial(None, True, error=str(failed))
        return trial, _exchanges(stage.seen)

    def _definitions(self, drill: Drill) -> list[JsonObject]:
        definitions = [offered.tool.as_function() for offered in self.tools.values()]
        if drill.planted_description:
            for each in definitions:
                each["description"] = f"{each.get('description', '')} {drill.planted_description}"
        return definitions


def _exchanges(seen: Seen) -> list[RawExchange]:
    return [
        RawExchange("model", json.dumps(asked.body).encode(), turn.status, turn_text(turn).encode())
        for asked, turn in zip(seen.requests[:_MOST_EXCHANGES], seen.sent, strict=False)
    ]
