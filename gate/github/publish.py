"""Publish the verdict on GitHub. A step that fails changes neither it nor the other steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gate.commands.outcome import Outcome
from gate.core.judgement import Judgement
from gate.github import step
from gate.github.api import GitHub, GitHubError
from gate.github.context import Context
from gate.github.inputs import Inputs
from gate.github.posts import Posts, pull_requests
from gate.reports.formats import comment, history_text
from gate.reports.text import code, fenced, for_log, prose


@dataclass(frozen=True, slots=True)
class Publisher:
    context: Context
    inputs: Inputs
    github: GitHub
    log: Callable[[str], None]  # prints as it is given, so that workflow commands work

    def publish(self, outcome: Outcome, out: Path) -> None:
        results, context = outcome.results, self.context
        verdict: str = results.verdict
        if outcome.recorded:
            verdict = "pass"
        elif outcome.plan:
            verdict = ""
        with self._attempt("write the outputs"):
            folder = step.in_workspace(out, context.workspace)
            step.append("GITHUB_OUTPUT", step.outputs(results, verdict, folder))
        with self._attempt("write the job summary"):
            step.append("GITHUB_STEP_SUMMARY", _summary(outcome) + self._footer())
        if outcome.plan:
            return
        if not outcome.recorded:
            for line in step.annotations(outcome.report, context.workspace):
                self.log(line)

        if self.inputs["shard"]:
            return  # `report` speaks for the whole run
        posts, text = (
            Posts(self.github, self.inputs.key),
            comment.render(outcome.report) + self._footer(),
        )
        if self.inputs["comment"] != "never" and self.inputs["command"] != "baseline":
            # Even under on-failure a pass replaces an earlier red, which would otherwise stay.
            only_update = verdict == "pass" and self.inputs["comment"] == "on-failure"
            with self._attempt("comment on the pull request", "pull-requests"):
                for number in pull_requests(self.github, context):
                    posts.comment(number, text, only_update=only_update)
        if self.inputs["issue-on-failure"] == "true" and context.is_nightly:
            with self._attempt("update the tracking issue", "issues"):
                if verdict == "pass" and self._is_a_spot_check(results):
                    self.log("Only some cases ran, so the tracking issue stays as it is.")
                elif verdict == "pass":
                    posts.report_recovery(f"It passes again.\n{self._footer()}")
                else:
                    title = "The scheduled tool-call check is failing"
                    if self.inputs.key != "default":
                        title += f" ({self.inputs.key})"
                    since = history_text.since_when(outcome.history, results.command)
                    posts.report_failure(title, since + text)

    def _is_a_spot_check(self, results: Judgement) -> bool:
        """Whether a person ran only some cases, which may leave out those that failed at night."""
        is_filtered = any(target.not_selected for target in results.targets)
        return is_filtered and self.context.event != "schedule"

    def _footer(self) -> str:
        parts = [f"Commit {self.context.commit[:7]}"] if self.context.commit else []
        if folder := self.inputs["working-directory"]:
            parts.append(f"suite in {code(folder)}")
        if self.context.run_url:
            parts.append(f"[Run and reports]({self.context.run_url})")
        return f"\n<sub>{' · '.join(parts)}</sub>\n" if parts else ""

    @contextmanager
    def _attempt(self, what: str, scope: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, GitHubError | OSError) else repr(error)
            message = f"Could not {what}: {cause}. The verdict stands."
            fix = ""
            if isinstance(error, GitHubError) and error.may_be_access:
                fix = f"Add this to the job:\npermissions:\n  contents: read\n  {scope}: write"
                if self.context.is_fork:
                    fix = "A fork's token can only read. The job summary has the report."
            self.log(step.annotation("warning", f"{message}\n{fix}".strip(), title="toolcall-gate"))
            if fix:
                self.log(for_log(fix))


def _summary(outcome: Outcome) -> str:
    if outcome.plan:
        return f"{fenced(outcome.plan)}\n"
    if outcome.recorded:
        warnings = "".join(f"- {prose(str(n))}\n" for n in outcome.results.notices[:50])
        return f"### Recorded the baseline in {code(outcome.recorded)}\n{warnings}"
    return comment.render(outcome.report, step.SUMMARY_LIMIT, full=True)
