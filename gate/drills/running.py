"""Run the user's agent through the drills, side by side."""

import json
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.figures import counted, listed
from gate.core.jsontext import as_text
from gate.core.results import CaseResult, Results, TargetResult, Trial
from gate.drills import scratch
from gate.drills.catalogue import Catalogue
from gate.drills.drill import Drill, Verdict
from gate.drills.outcome import grade, raw
from gate.drills.stage import Stage
from gate.pipeline.options import Options
from gate.pipeline.run import Outcome
from gate.reports.privacy import masked
from gate.runner.suites import INTERRUPTED
from gate.runner.targets.model import RawExchange
from gate.runner.traces import TraceBook
from gate.runner.trials import NOT_RUN
from gate.suite.config import Config
from gate.suite.load import load_drill
from gate.suite.model import Toolbox
from gate.suite.selection import chosen_names
from gate.suite.spec import DrillSpec
from gate.system.pool import Progress, run_jobs
from gate.system.processes import Crashed, Hung, Programs
from gate.verdict.rules import decide

TARGET = "agent"
_PROMPT = "Please help me with my request."


def run_drills(options: Options, progress: Progress) -> Outcome:
    config = Config(options)
    spec, program, tools = load_drill(config)
    results = Results(command="drill", flags=options.repeatable())
    with ExitStack() as stack:
        has_paths = any(tool.settings.path_argument for tool in tools.values())
        work = stack.enter_context(scratch.working_folder(program.folder)) if has_paths else None
        program = replace(program, folder=work or program.folder)
        drills = {d.name: d for d in Catalogue(tools, spec, program.folder, bool(work)).drills()}
        chosen = [drills[name] for name in chosen_names("--case", options.case, drills)]
        if all(drill.skip for drill in chosen):
            why = "; ".join(dict.fromkeys(drill.skip for drill in chosen)) or "allow a tool"
            raise InvalidInput(Problem("no drill is left to run", why))
        direct = ",".join(filter(None, (os.environ.get("no_proxy"), "127.0.0.1")))
        programs = stack.enter_context(closing(Programs(program, {"no_proxy": direct})))
        try:
            programs.check()
        except InvalidInput as error:
            raise InvalidInput(*config.masked(config.location.at("drill").claim(error))) from None
        session = _Session(tools, spec, programs, TraceBook(config.spec.trace))
        cases = {drill.name: _blank(drill, tools) for drill in chosen}
        try:
            session.run_all(chosen, cases, config.concurrency, progress)
        except KeyboardInterrupt:
            results.aborted, session.is_over = INTERRUPTED, True
    target = TargetResult(
        TARGET, cases=list(cases.values()), notes=_skip_notes(list(cases.values()))
    )
    target.not_selected = [name for name in drills if name not in cases]
    results.targets, results.notices = [target], config.masked(config.loading.notices)
    decide(results)
    masker = config.masker()
    return Outcome(masked(results, masker), session.traces.masked(masker))


def _blank(drill: Drill, tools: Toolbox) -> CaseResult:
    tool = next(tool for name, tool in tools.items() if drill.name.startswith(f"{name}/"))
    case = CaseResult(
        drill.name, description=drill.must, skip=drill.skip, owner=tool.settings.owner
    )
    case.file, case.line = tool.location.document.name, tool.location.line
    case.trials = [] if drill.skip else [Trial(None, True, error=NOT_RUN)]
    return case


def _skip_notes(cases: list[CaseResult]) -> list[str]:
    reasons = list(dict.fromkeys(case.skip for case in cases if case.skip))
    skipped = counted(sum(bool(case.skip) for case in cases), "drill")
    return [f"Skipped {skipped}: {'; '.join(reasons[:8])}{'; …' * (len(reasons) > 8)}."] * bool(
        reasons
    )


@dataclass(slots=True)
class _Session:
    tools: Toolbox
    spec: DrillSpec
    programs: Programs
    traces: TraceBook
    is_over: bool = False

    def run_all(
        self, drills: list[Drill], cases: dict[str, CaseResult], workers: int, progress: Progress
    ) -> None:
        def run(batch: list[Drill]) -> None:
            jobs = (
                partial(self._run, drill, cases[drill.name]) for drill in batch if not drill.skip
            )
            run_jobs(jobs, workers, progress, lambda: None)

        controls = [drill for drill in drills if drill.name == f"{drill.tool}/valid"]
        run(controls)
        broken = {d.tool for d in controls if any(t.findings for t in cases[d.name].trials)}
        others = [drill for drill in drills if drill not in controls]
        # An agent that cannot run a tool at all would pass every drill that asks it not to.
        for drill in (drill for drill in others if drill.tool in broken):
            cases[drill.name].skip = f"the control {listed([f'{drill.tool}/valid'])} failed"
            cases[drill.name].trials = []
        run(
            sorted(
                (d for d in others if d.tool not in broken), key=lambda d: -(d.seconds or d.delay)
            )
        )

    def _run(self, drill: Drill, case: CaseResult) -> None:
        stage, trial = Stage(drill, self.spec.max_calls or 0), Trial(None, True)
        seen, seconds = stage.seen, drill.seconds or self.spec.timeout + 2 * drill.delay
        definitions = [tool.tool.definition() for tool in self.tools.values()]
        for each in definitions if drill.planted_description else ():
            each["description"] = f"{each.get('description', '')} {drill.planted_description}"
        request = {"prompt": _PROMPT, "model_url": stage.model.url, "tools_url": stage.tools_url}
        verdict: Verdict = None
        output = ""
        try:
            answer = self.programs.call(request | {"tools": definitions}, seconds, as_text=True)
            seen.answer = "" if answer is None else as_text(answer)
        except (Crashed, Hung) as error:
            first, _, output = str(error).partition(". Its output:\n")
            verdict = "agent_crashed" if isinstance(error, Crashed) else "agent_hung", first
        except NoAnswer as error:
            trial.error = str(error)
        finally:
            stage.stop()
        if not trial.error:
            grade(trial, drill, seen, verdict, output)
        if not self.is_over:
            case.trials = [trial]
            exchanges = [
                RawExchange(
                    "model", json.dumps(asked.body).encode(), turn.status, raw(turn).encode()
                )
                for asked, turn in zip(seen.requests[:5], seen.sent, strict=False)
            ]
            self.traces.add(TARGET, case.id, 1, exchanges, failed=trial.status != "pass")
