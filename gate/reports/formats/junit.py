"""JUnit XML, in the subset that GitLab, Jenkins and the GitHub reporters all read."""

from collections import defaultdict
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from gate.core.jsontext import clip
from gate.core.judgement import CaseResult, Judgement, TargetResult, ToolChange
from gate.core.kinds import ChangeKind
from gate.reports import diff_summary, evidence, spending, tool_changes
from gate.reports.report import Failure, Report, TargetReport
from gate.reports.text import one_line, printable
from gate.verdict.rules import AccuracyDrop, BreakingChange, MaxTokenGrowth


def render(report: Report) -> str:
    results = report.judgement
    suites = [TestSuite(one_line(t.result.name), _tests(report, t)) for t in report.targets]
    if results.problems or results.aborted:
        test = TestCase(results.command, "toolcall-gate")
        messages = [*map(str, results.problems), *report.reasons]
        test.add_error_info(one_line(messages[0]), printable("\n".join(messages)), results.verdict)
        suites.append(TestSuite("toolcall-gate", [test]))
    root = ElementTree.Element("testsuites", name="toolcall-gate", time=f"{results.seconds:.3f}")
    root.extend(suite.build_xml_doc() for suite in suites)
    for element in (*root, *root.iter("testcase")):
        element.attrib.pop("disabled", None)  # the schema has no such attribute
        element.set("time", f"{float(element.get('time', 0)):.3f}")
    for count in ("tests", "failures", "errors"):
        root.set(count, str(sum(int(suite.get(count, 0)) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _tests(report: Report, its: TargetReport) -> list[TestCase]:
    results, target = report.judgement, its.result
    if results.is_diff:
        return [*_changed_tools(results, target), *_rule_tests(results, target).values()]
    cases = (_case(target.name, case, its.failures.get(case.id)) for case in target.cases)
    return [*cases, *_rules(report, its)]


def _changed_tools(results: Judgement, target: TargetResult) -> list[TestCase]:
    """Give a test for each changed tool, or one that says why there is none."""
    group = one_line(f"{target.name}.tools")
    by_tool: dict[str, list[ToolChange]] = defaultdict(list)
    for change in target.tool_changes:
        by_tool[change.tool].append(change)
    is_red = any(
        rule.rule == BreakingChange.name and rule.target == target.name
        for rule in results.broken_rules
    )
    tests = []
    for tool, changes in by_tool.items():
        text = "\n".join(one_line(f"{change.kind}: {change.summary}") for change in changes)
        test = TestCase(one_line(tool), group)
        breaking = [change for change in changes if change.kind == ChangeKind.BREAKING]
        if breaking and is_red:
            message = one_line(clip(breaking[0].summary, 600))
            test.add_failure_info(message, text, BreakingChange.name)
        else:
            test.stdout = text
        tests.append(test)
    if target.inconclusive:
        tests.append(TestCase("comparison", group))
        tests[-1].add_error_info(
            one_line(target.inconclusive), printable(target.inconclusive), "inconclusive"
        )
    elif not diff_summary.was_compared(target):
        tests.append(TestCase("comparison", group))
        tests[-1].add_skipped_info("nothing was compared", "no baseline has these tools")
    elif not tests:
        tests.append(TestCase("no tool changed", group, stdout="No model was asked."))
    return tests


def _case(target: str, case: CaseResult, failure: Failure | None) -> TestCase:
    seconds = sum(trial.latency_ms for trial in case.trials) / 1000
    place = {"file": one_line(case.file), "line": case.line} if case.file else {}
    test = TestCase(one_line(case.id), one_line(target), seconds, **place)
    crash = next((each.error for each in case.trials if each.agent_failed), "")
    if crash:
        test.stderr = printable(crash)
    if evidence.is_flaky(case):
        test.stdout = "flaky"
    elif case.stability in ("unstable", "temperature_sensitive"):
        test.stdout = case.stability
    if case.status == "skipped":
        test.add_skipped_info(one_line(case.skip), printable(case.skip))
    elif failure and (case.status == "fail" or evidence.is_new_failure(case)):
        finding = failure.finding
        message = one_line(clip(finding.message, 600))
        lines = [line.labelled for line in failure.lines]
        if failure.worsening:
            message = f"fails in a worse way than in the baseline: {message}"
            lines.append(one_line(failure.worsening))
        lines += [one_line(" · ".join(failure.notes)), one_line(f"repeat: {failure.repeat}")]
        if evidence.is_new_failure(case):
            test.add_failure_info(message, "\n".join(lines), str(finding.kind))
        elif evidence.is_flaky(case):
            test.add_skipped_info(f"flaky: {message}", "\n".join(lines))
        else:
            test.add_skipped_info(f"no worse than in the baseline: {message}", "\n".join(lines))
    elif case.status == "error":
        error = crash or next((t.error for t in case.trials if t.error), "no answer")
        kind = "agent_failed" if crash else "unanswered"
        test.add_error_info(one_line(error.partition("\n")[0]), printable(error), kind)
    return test


def _rule_tests(results: Judgement, target: TargetResult) -> dict[str, TestCase]:
    group = one_line(f"{target.name}.rules")
    tests = {rule: TestCase(one_line(rule), group) for rule in target.rules_in_force}
    details = {
        BreakingChange.name: [
            c.summary for c in target.tool_changes if c.kind == ChangeKind.BREAKING
        ],
        MaxTokenGrowth.name: [spending.line(target)],
    }
    for rule in results.broken_rules:
        if rule.target == target.name:
            text = printable("\n".join([rule.message, *details.get(rule.rule, rule.cases)[:200]]))
            tests[rule.label].add_failure_info(one_line(rule.message), text, str(rule.rule))
    return tests


def _rules(report: Report, its: TargetReport) -> list[TestCase]:
    results, target = report.judgement, its.result
    group = one_line(f"{target.name}.rules")
    tests = _rule_tests(results, target)
    tests.setdefault("max_errors", TestCase("max_errors", group))
    if target.inconclusive:
        why = one_line(target.inconclusive)
        tests["max_errors"].add_error_info(why, why, "inconclusive")
    if not target.compared and results.command in ("run", "baseline"):
        tests[AccuracyDrop.name] = TestCase(AccuracyDrop.name, group)
        tests[AccuracyDrop.name].add_skipped_info("nothing was compared", "there is no baseline")
    notes = [f"{report.advice}.", *results.cautions, *report.to_read]
    notes += tool_changes.sentences(results, ChangeKind.BREAKING)[:200]
    tests["max_errors"].stdout = printable("\n".join([*notes, *its.remarks]))
    return list(tests.values())
