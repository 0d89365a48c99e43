"""Play the cases, redraft those that fail, and play those again until they pass or are refused."""

from dataclasses import replace

from gate.authoring.accept.drafting import Draft, Drafting, Loaded, Place
from gate.authoring.accept.proposals import propose
from gate.authoring.accept.recording import Played, record_accepted
from gate.authoring.accept.values import Refused
from gate.commands.layout import blank_run
from gate.commands.options import Options
from gate.commands.record import recorded_targets
from gate.commands.run import play_suite
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.jsontext import clip
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.run import Run
from gate.privacy.masking import Masker
from gate.reports.masked import learn_fields
from gate.suite.config.reading import masked_problem
from gate.suite.editing.edits import Edit
from gate.suite.model import Case, Suite
from gate.system import user_files
from gate.system.pool import Progress
from gate.verdict.baseline.recording import why_not_recordable
from gate.verdict.judge import judge

_TRIES_AT_ONE_REPLY = 2  # one to reshape an expectation, and one to mend its values
_IF_FLAKY = "if each answer is right, write a matcher or an `any_of`. If not, mend the prompt"


class Acceptance:
    """One use of `accept`. `explore` fills `drafts` and `refusals`, and only `write` writes."""

    def __init__(self, options: Options, progress: Progress) -> None:
        self.drafts: list[Draft] = []  # each has passed every trial as it is now drafted
        self.refusals: list[Problem] = []
        self.notices: list[Problem] = []
        self._options, self._progress = options, progress
        if not options.dry_run:
            user_files.mend(options.read_config().baseline_path())
        self._drafting = Drafting(options)
        self._first = self._drafting.load_selected()
        self._masker = self._first.suite.masker
        self._in_baseline = recorded_targets(self._first.suite, options)
        self._requests = 0
        self._cases: dict[tuple[str, str], Case] = {}
        self._reached: dict[Place, list[tuple[int, int]]] = {}  # the step and calls of each failure
        self._passes: dict[tuple[str, Place], CaseResult] = {}
        self._targets: dict[str, TargetResult] = {}
        self._as_written: Played = {}  # how each case did before any edit

    def explore(self) -> None:
        loaded = self._first
        ids = {c.id for target in loaded.suite.targets for c in target.selected if not c.skip}
        pending = [Draft(case.id, at) for at, case in loaded.written.items() if case.id in ids]
        passing = []
        while pending:
            suite = loaded.selecting(pending)
            if loaded is self._first:  # only a rewritten case needs the trials that `confirm` adds
                suite = replace(suite, rules=replace(suite.rules, confirm=0))
            results = self._play(suite)
            self._targets |= {target.name: target for target in results.targets}
            played = {(t.name, case.id): case for t in results.targets for case in t.cases}
            self._as_written = self._as_written or played
            failing = []
            for draft in pending:
                try:
                    edits = self._agreed_edits(draft, loaded, suite, played)
                except Refused as refusal:
                    self._refuse(draft, str(refusal), refusal.advice)
                    continue
                if edits:
                    draft.rounds.append(edits)
                    failing.append(draft)
                else:
                    passing.append(draft)
            pending, loaded = self._loadable(failing)
        self.drafts = [draft for draft in self._fitting(passing) if draft.rounds]

    def diff(self, drafts: list[Draft]) -> list[str]:
        """Give the lines of the change, masked, since those around it may hold anything."""
        diffs = "".join(rewrite.diff for rewrite in self._drafting.rewrites(drafts))
        return [self._masker.text(line) for line in diffs.splitlines()]

    def write(self, drafts: list[Draft]) -> str:
        """Write these drafts and their baseline entries. Give the baseline's path, if any."""
        suite = self._drafting.load(drafts).selecting(drafts)
        recorded = tuple(target for target in suite.targets if target.name in self._in_baseline)
        suite = replace(suite, targets=recorded)
        rewrites = self._drafting.rewrites(drafts)
        if not recorded:
            user_files.write_all(rewrites, suite.baseline_path)
            return ""
        passed = self._passed(suite, drafts)
        path, notices = record_accepted(passed, suite, self._as_written, self._options, rewrites)
        self.notices = [masked_problem(self._masker, notice) for notice in notices]
        return path

    def _play(self, suite: Suite) -> Judgement:
        def lay_out(whole: Suite) -> Run:
            # An application's tools are known only by now.
            self._cases = {(t.name, case.id): case for t in whole.targets for case in t.selected}
            return replace(blank_run(whole, None, self._options), recording=True)

        if suite.limits.max_requests is not None:
            left = suite.limits.max_requests - self._requests
            if left <= 0:
                raise NoAnswer("nothing was accepted, since `max_requests` was reached: raise it")
            suite = replace(suite, limits=replace(suite.limits, max_requests=left))
        options = self._options
        results, traces = play_suite(suite, lay_out, options, self._progress, recording=True)
        learn_fields(results, self._masker)
        traces.teach(self._masker)
        trials = [trial for target in results.targets for trial in target.trials()]
        self._requests += sum(trial.requests for trial in trials)
        unanswered = [f"a trial got no answer: {t.error}" for t in trials if not t.answered]
        why = why_not_recordable(results) or next(iter(unanswered), "")
        if why:
            raise NoAnswer(self._masker.text(f"nothing was accepted, since {why}"))
        return results

    def _agreed_edits(
        self, draft: Draft, loaded: Loaded, suite: Suite, played: Played
    ) -> list[Edit]:
        """Give the edits that every trial on every target asks for, or raise `Refused`."""
        written = loaded.written[draft.place]
        by_target = {}
        for target in suite.targets:
            result = played.get((target.name, written.id))
            if result is None:
                continue
            case = self._cases[target.name, written.id]
            proposals = [propose(written, case, trial, self._masker) for trial in result.trials]
            if any(not _are_same(each, proposals[0]) for each in proposals):
                outcomes = _outcomes(result, self._masker)
                raise Refused(f"its trials disagree on `{target.name}`: {outcomes}", _IF_FLAKY)
            by_target[target.name] = proposals[0]
            self._passes[target.name, draft.place] = result
            trial = result.trials[0]
        edits = next(iter(by_target.values()))
        if any(not _are_same(each, edits) for each in by_target.values()):
            raise Refused(f"the targets disagree ({', '.join(by_target)}); write an `any_of`")
        if not edits:
            return []
        if not self._drafting.is_users(draft):
            raise Refused("it is built in")
        if reason := loaded.why_not_editable(draft, edits):
            raise Refused(f"it cannot be rewritten: {reason}")
        reached = self._reached.setdefault(draft.place, [])
        reached.append((trial.findings[0].step if trial.findings else 1, len(trial.calls)))
        if reached.count(reached[-1]) > _TRIES_AT_ONE_REPLY or _is_undone(draft, edits):
            raise Refused("its trials disagree: once rewritten, it failed again", _IF_FLAKY)
        return edits

    def _loadable(self, drafts: list[Draft]) -> tuple[list[Draft], Loaded]:
        """Load the suite with these drafts, less any that would not load."""
        try:
            return drafts, self._drafting.load(drafts)
        except InvalidInput as error:
            sound = self._without_faulty(drafts, error)
        return sound, self._drafting.load(sound)

    def _without_faulty(self, drafts: list[Draft], error: InvalidInput) -> list[Draft]:
        """Find the drafts that cause `error` by halves, since each try loads the whole suite."""
        if len(drafts) < 2:
            for draft in drafts:
                self._refuse(draft, f"it cannot be rewritten: {error.problems[0].message}")
            return []
        sound, middle = [], len(drafts) // 2
        for half in (drafts[:middle], drafts[middle:]):
            try:
                self._drafting.load(half)
                sound += half
            except InvalidInput as in_half:
                sound += self._without_faulty(half, in_half)
        return sound

    def _fitting(self, drafts: list[Draft]) -> list[Draft]:
        """Refuse the cases that pass, but that `run` would still not load."""
        try:
            self._drafting.load(drafts, lenient=False)
        except InvalidInput as error:
            misfits = {case: p for p in error.problems if p.misfit for case in p.misfit.cases}
            for draft in drafts:
                if draft.id in misfits:
                    self._refuse(draft, f"it would still not load: {misfits[draft.id].message}")
            return [draft for draft in drafts if draft.id not in misfits]
        return drafts

    def _passed(self, suite: Suite, drafts: list[Draft]) -> Judgement:
        """Put together the trials in which the drafts passed, so that none is paid for again."""
        run, targets = blank_run(suite, None, self._options), []
        for target in run.targets:
            keys, played = [(target.name, d.place) for d in drafts], self._targets[target.name]
            cases = [self._passes[key] for key in keys if key in self._passes]
            targets.append(
                replace(target, cases=cases, setup=played.setup, sampling=played.sampling)
            )
        return judge(replace(run, targets=targets, recording=True))

    def _refuse(self, draft: Draft, reason: str, advice: str = "") -> None:
        line = self._first.written[draft.place].location.line
        problem = Problem(f"case `{draft.id}` is refused: {reason}", advice, draft.place[0], line)
        self.refusals.append(masked_problem(self._masker, problem))


def _are_same(one: list[Edit], other: list[Edit]) -> bool:
    return len(one) == len(other) and all(edit in other for edit in one)


def _is_undone(draft: Draft, edits: list[Edit]) -> bool:
    """Say whether an edit would change what an earlier round has written."""
    earlier = {edit.path for each in draft.rounds for edit in each}
    filled_in = (*draft.place[1], "expect") in earlier
    return filled_in or any(edit.path in earlier for edit in edits)


def _outcomes(result: CaseResult, masker: Masker) -> str:
    outcomes = []
    for trial in result.trials:
        calls = ", ".join(
            f"{call.name}({clip(masker.text(call.arguments), 200)})" for call in trial.calls
        )
        outcomes.append(calls or "text")
    return " or ".join(dict.fromkeys(outcomes))
