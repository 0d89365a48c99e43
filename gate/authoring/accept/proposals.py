"""Turn one trial into the edits that would make its failing step pass."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.authoring.accept.values import ArgumentEditor, Refused, writable
from gate.core.chat import Call, JsonObject
from gate.core.kinds import FindingKind, Harm, Trait
from gate.core.trials import Trial
from gate.grading.calls import CheckedCall
from gate.grading.forbidding import is_listed
from gate.grading.text import text_findings
from gate.grading.transcript import MAX_STORED_ARGUMENTS, MAX_STORED_TEXT
from gate.privacy.masking import Masker
from gate.schema.matchers.comparing import ABSENT, Comparison, best_pairs, operator, value_at
from gate.suite.cases.datasets import WrittenCase
from gate.suite.cases.expectations import stands_for
from gate.suite.editing.edits import DeleteValue, Edit, SetValue
from gate.suite.formats.document import Location
from gate.suite.formats.writing import expectation
from gate.suite.model import Case, Expectation, ExpectedCall

_OTHER_TOOL = 1_000_000  # the cost of pairing calls to different tools


def propose(written: WrittenCase, case: Case, trial: Trial, masker: Masker) -> list[Edit]:
    """Give the edits that this trial asks for, which are none if it passed. May raise `Refused`."""
    is_bare = not (written.spec.expect or written.spec.steps or written.spec.forbid)
    if not trial.findings and not is_bare:
        return []
    _require_acceptable(trial)
    number = trial.findings[0].step if trial.findings else 1
    step = _FailedStep(case, trial, number, _calls_of_step(case, trial, number), masker)
    if case.mandatory and (trial.no_call or (is_bare and not step.made)):
        raise Refused("it is mandatory, and the model answered with text")
    if is_bare:
        calls = [step.spelled(call) for call in step.made]
        return [SetValue(written.location.at("expect").path, expectation(calls))]
    edits = list(step.edits(written))
    if not edits:
        raise Refused(f"no value can be rewritten to mend this: {trial.findings[0].message}")
    return edits


def _require_acceptable(trial: Trial) -> None:
    for finding in trial.findings:
        if finding.kind == FindingKind.FORBIDDEN_CALL:
            raise Refused(f"the model made a forbidden call: {finding.message}")
    for finding in trial.findings:
        if finding.kind.harm is Harm.INVALID_CALL:
            raise Refused(f"the call to `{finding.tool}` breaks its schema: {finding.message}")
        if (
            Trait.ACCEPTABLE not in finding.kind.traits
            and finding.kind != FindingKind.TEXT_MISMATCH
        ):
            raise Refused(f"{finding.kind} cannot be accepted: {finding.message}")


def _calls_of_step(case: Case, trial: Trial, number: int) -> list[CheckedCall]:
    """Give the step's calls, less those that the case allows on the way."""
    expected = [call for way in case.steps[number - 1].alternatives for call in way.calls]
    calls = [(call, 0) for message in case.history for call in message.calls]
    calls += [(Call(made.name, made.arguments), made.step) for made in trial.calls]
    latest: dict[str, CheckedCall] = {}
    found = []
    for call, step in calls:
        checked = CheckedCall(call, case.tools.get(call.name), latest.get(call.name))
        latest[call.name] = checked
        is_expected = any(stands_for(each, call.name) for each in expected)
        if step != number or (is_listed(call.name, case.allow) and not is_expected):
            continue
        if len(call.arguments) >= MAX_STORED_ARGUMENTS:
            raise Refused(f"the arguments of `{call.name}` are too long to write into a case")
        if checked.offered is None:
            raise Refused(f"the model called `{call.name}`, which is not among the case's tools")
        if checked.arguments is None or (checked.flaws and not is_expected):
            raise Refused(f"the call to `{call.name}` breaks its schema: {checked.flaws[0]}")
        found.append(checked)
    return found


def _data_at(location: Location) -> JsonObject:
    data = value_at(location.document.data, location.path)
    if not isinstance(data, dict):
        raise Refused("it has no `expect` of its own to rewrite")
    return data


@dataclass(frozen=True, slots=True)
class _FailedStep:
    case: Case
    trial: Trial
    number: int
    made: list[CheckedCall]
    masker: Masker

    def spelled(self, call: CheckedCall) -> JsonObject:
        """Write a call as a case expects it."""
        if not call.arguments or self.case.selection_only:
            return {"tool": call.name}
        for key, value in call.arguments.items():  # one by one, so that a refusal names it
            writable(value, ("arguments", key), self.case, self.masker)
        arguments = writable(call.arguments, ("arguments",), self.case, self.masker)
        return {"tool": call.name, "arguments": arguments}

    def edits(self, written: WrittenCase) -> Iterator[Edit]:
        way, place = self._alternative(written)
        kinds = {finding.kind for finding in self.trial.findings}
        if kinds == {FindingKind.TEXT_MISMATCH}:
            yield from self._text_edits(way, place)
        elif self.number > len(written.spec.steps or [written.spec]):
            raise Refused("a call came in place of the closing answer; give the case `steps`")
        elif way.is_open:
            return
        elif not way.calls:
            yield from self._calls_for_text(way, place)
        else:
            has_stopped = any(Trait.CALL_LEFT_OUT in kind.traits for kind in kinds)
            yield from self._call_edits(way, place, has_stopped=has_stopped)

    def _alternative(self, written: WrittenCase) -> tuple[Expectation, Location]:
        place = written.location.at("expect")
        if written.spec.steps:
            index = min(self.number, len(written.spec.steps)) - 1
            place = written.location.at("steps", index, "expect")
        ways, options = self.case.steps[self.number - 1].alternatives, _data_at(place).get("any_of")
        if not options:
            return ways[0], place
        names = sorted(call.name for call in self.made)
        alike = [n for n, way in enumerate(ways) if sorted(c.tool for c in way.required) == names]
        if len(alike) != 1 or any(option.get("any_of") for option in options):
            raise Refused("it is not clear which alternative of its `any_of` should change")
        return ways[alike[0]], place.at("any_of", alike[0])

    def _text_edits(self, way: Expectation, place: Location) -> Iterator[Edit]:
        """Only `equals` holds a whole answer. The other checks of text are the author's choice."""
        text = self.trial.text.strip()
        if way.text and way.text.equals not in (None, text) and len(text) < MAX_STORED_TEXT:
            yield SetValue(
                place.at("text", "equals").path, writable(text, ("text",), self.case, self.masker)
            )

    def _calls_for_text(self, way: Expectation, place: Location) -> Iterator[Edit]:
        if not self.made:
            return
        for key, value in expectation([self.spelled(call) for call in self.made]).items():
            yield SetValue(place.at(key).path, value)
        if "no_call" in _data_at(place):
            yield DeleteValue(place.at("no_call").path)
        if way.text and text_findings(way.text, self.trial.text, None, []):
            yield DeleteValue(place.at("text").path)

    def _call_edits(
        self, way: Expectation, place: Location, *, has_stopped: bool
    ) -> Iterator[Edit]:
        data, partners = _data_at(place), self._partners(way)
        if has_stopped and way.parallel and self.made:
            raise Refused("it wants `parallel` calls, and the missing ones may come later")
        if not self.made:
            yield SetValue(place.at("no_call").path, True)
            for key in ("tool", "arguments", "calls"):
                if key in data:
                    yield DeleteValue(place.at(key).path)
            return
        added = [self.spelled(call) for call in self.made if call not in partners.values()]
        if added and not data.get("calls"):
            # The call that is written moves first. If its values differ, a later round mends them.
            own = {key: data[key] for key in ("tool", "arguments") if key in data}
            position = self.made.index(partners[0])
            yield SetValue(place.at("calls").path, [*added[:position], own, *added[position:]])
            yield from (DeleteValue(place.at(key).path) for key in own)
            return
        for index, expected in enumerate(way.calls):
            here = place.at("calls", index) if data.get("calls") else place
            if index in partners:
                yield from self._one_call(expected, partners[index], here)
            elif has_stopped and not expected.optional:
                yield DeleteValue(here.path)
        for index, call in enumerate(added, len(way.calls)):
            yield SetValue(place.at("calls", index).path, call)

    def _partners(self, way: Expectation) -> dict[int, CheckedCall]:
        """Pair each expected call, by its index, with the made call that is most like it."""

        def cost(expected: ExpectedCall, call: CheckedCall) -> int:
            if stands_for(expected, call.name):
                return len(call.flaws_against(expected, None))
            return 2 * _OTHER_TOOL if expected.optional else _OTHER_TOOL

        if not self.made:
            return {}
        costs = [[cost(expected, call) for call in self.made] for expected in way.calls]
        pairs = [(row, col) for row, col in best_pairs(costs) if costs[row][col] <= _OTHER_TOOL]
        return {row: self.made[column] for row, column in pairs}

    def _one_call(
        self, expected: ExpectedCall, call: CheckedCall, place: Location
    ) -> Iterator[Edit]:
        assert call.offered and call.arguments is not None
        is_new_tool = not stands_for(expected, call.name)
        if is_new_tool:
            yield SetValue(place.at("tool").path, call.name)
        if expected.name_only:
            return
        written, path = _data_at(place).get("arguments"), place.at("arguments").path
        if written is None:
            if expected.exact and call.arguments:
                yield SetValue(path, self.spelled(call)["arguments"])
            return
        before = call.previous.arguments if call.previous else ABSENT
        comparison = Comparison(expected.exact, before)
        editor = ArgumentEditor(path, comparison, self.case, self.masker)
        shape = call.offered.shape
        if is_new_tool and not operator(written):
            yield from editor.object_edits(written, call.arguments, shape, is_new_tool=True)
        else:
            yield from editor.edits(written, call.arguments, shape)
