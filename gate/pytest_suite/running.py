"""Run the suite once in pytest's main process, and make the exit status follow its verdict."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from gate.cli import run as run_command
from gate.commands.misfits import explained
from gate.commands.options import Options
from gate.commands.outcome import Outcome, reported
from gate.commands.verbose import VerboseOutcome
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.judgement import EXIT_CODES, Judgement
from gate.pytest_suite.endings import case_ending, verdict_ending
from gate.pytest_suite.listing import make_plan, read_options
from gate.pytest_suite.plan import WORKER_INPUT, Ending, ListedCase, Status
from gate.reports.formats import conversations, terminal
from gate.reports.report import Report
from gate.reports.text import for_log
from gate.targets.session import INTERRUPTED

# With any of these options, pytest runs no test.
_ONLY_LOOKING = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
_LAST_FAILED = "cache/lastfailed"


class Running:
    """The hooks of the main process, which under xdist is the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._is_only_looking = any(config.getoption(name, False) for name in _ONLY_LOOKING)
        self._has_selected = False
        self._has_other_failures = False
        self._report: Report | None = None
        self._conversations: list[tuple[str, str]] = []
        self._to_repeat: list[str] = []
        folder = TemporaryDirectory(prefix="toolcall-gate-")
        config.add_cleanup(folder.cleanup)
        try:
            self._options = read_options(config)
        except InvalidInput as error:
            raise _usage_error(error.problems) from None
        try:
            self.plan = make_plan(self._options, config.rootpath, Path(folder.name, "endings.json"))
        except InvalidInput as error:
            raise self._refusal(explained(error.problems, self._options)) from None
        except NoAnswer as error:  # from a server that lists the tools
            self._replace_reports(Judgement(aborted=str(error)))
            pytest.exit(for_log(f"toolcall-gate: {error}"), EXIT_CODES["inconclusive"])
        self._cases = {self.plan.id_of(case): case for case in self.plan.cases}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = session.config.option
        stops_here = session.testsfailed and not option.continue_on_collection_errors
        if not stops_here and not session.config.pluginmanager.has_plugin("dsession"):
            self._run_selected(item.nodeid for item in session.items)
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[WORKER_INPUT] = self.plan.to_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        """Every worker selects the same tests, and none gets a test until this has returned."""
        if not self._has_selected:
            self._run_selected(ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not self._own_id(report.nodeid):
            self._has_other_failures = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._has_other_failures = True

    @pytest.hookimpl(trylast=True)  # after pytest has written its own list of failures
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The verdict counts even if its test was deselected. Nothing is ever made green here."""
        if self._to_repeat and (cache := getattr(session.config, "cache", None)):
            failed = cache.get(_LAST_FAILED, {})
            cache.set(_LAST_FAILED, failed | dict.fromkeys(self._to_repeat, True))
        verdict = self._report.judgement.verdict if self._report else "pass"
        if verdict == "pass" or self._has_other_failures:
            return
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            session.exitstatus = EXIT_CODES[verdict]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._is_only_looking:
            return
        terminalreporter.section("toolcall-gate")
        if self._report is None:
            terminalreporter.line("No case was run, so there is no verdict.", yellow=True)
            return
        for text, colour in (*self._conversations, *terminal.render(self._report)):
            markup = {colour: True} if colour else {}
            terminalreporter.line(for_log(text), **markup)
        terminalreporter.line(for_log(f"Reports: {self._options.out_dir}"))

    def _own_id(self, node_id: str) -> str | None:
        """Give the id as the plan has it, if it is ours. xdist may have added `@group` to it."""
        for candidate in (node_id, node_id.rpartition("@")[0]):
            if candidate in self._cases or candidate == self.plan.verdict_id:
                return candidate
        return None

    def _run_selected(self, node_ids: Iterable[str]) -> None:
        self._has_selected = True
        if self._is_only_looking:
            return
        selected = {self._own_id(node_id) for node_id in node_ids}
        cases = [case for node_id, case in self._cases.items() if node_id in selected]
        if all(case.skip for case in cases):
            if self.plan.verdict_id in selected:
                advice = "select some cases too: the verdict is on those that are selected"
                raise self._refusal(
                    [Problem("the verdict is selected, but no case to run", advice)]
                )
            return
        outcome = run_command.work(self._narrowed_to(cases))
        results = outcome.results
        if isinstance(outcome, VerboseOutcome):
            shown = conversations.render(results, outcome.openings, outcome.whole_trace)
            self._conversations = list(shown)
        if results.verdict == "invalid":
            raise _usage_error(results.problems)
        self._report = outcome.report
        if results.aborted == INTERRUPTED:
            raise KeyboardInterrupt  # the gate took it in order to write its reports
        self._write_endings(outcome.report)

    def _narrowed_to(self, cases: list[ListedCase]) -> Options:
        if len(cases) == len(self.plan.cases):
            return self._options
        filters = replace(
            self._options.filters,
            target=tuple(dict.fromkeys(case.target for case in cases)),  # the others need no key
            only=frozenset((case.target, case.id) for case in cases),
        )
        return replace(self._options, filters=filters)

    def _write_endings(self, report: Report) -> None:
        results, verdict = report.judgement, verdict_ending(report)
        endings = {self.plan.verdict_id: verdict}
        if not results.targets:  # the run could not start, and the verdict says why
            endings |= dict.fromkeys(self._cases, verdict)
        node_ids = {(case.target, case.id): node_id for node_id, case in self._cases.items()}
        for target in report.targets:
            for case in target.result.cases:
                if node_id := node_ids.get((target.result.name, case.id)):
                    endings[node_id] = case_ending(results, target, case)
        self.plan.write_endings(endings)
        if results.verdict != "pass":
            self._to_repeat = self._behind_the_verdict(endings)

    def _behind_the_verdict(self, endings: dict[str, Ending]) -> list[str]:
        """List the tests for `--last-failed`. `-x` may hide a red case, or none may be red."""
        ran = [node_id for node_id in self._cases if node_id in endings]
        red = [each for each in ran if endings[each].status in (Status.FAILED, Status.ERROR)]
        return red or [each for each in ran if endings[each].status != Status.SKIPPED]

    def _refusal(self, problems: list[Problem]) -> pytest.UsageError:
        self._replace_reports(Judgement(verdict="invalid", problems=problems))
        return _usage_error(problems)

    def _replace_reports(self, results: Judgement) -> None:
        """An earlier run's green reports must not outlive a run that could not start."""
        if not self._is_only_looking:
            reported("run", self._options, lambda: Outcome(results))


def _usage_error(problems: list[Problem]) -> pytest.UsageError:
    lines = [text for text, _ in terminal.problem_lines(problems)]
    return pytest.UsageError(for_log("\n".join(["toolcall-gate cannot run:", *lines])))
