"""Compare a target's tools with the baseline's, and apply the rules that need no model."""

from collections.abc import Iterator
from fractions import Fraction

from gate.core.chat import JsonObject
from gate.core.figures import counted, percent
from gate.core.kinds import ChangeKind, Rule
from gate.core.pieces import Piece
from gate.core.results import Baseline, BaselineTarget, BrokenRule, Rules, Setup, TargetResult
from gate.verdict.applied import AppliedRule, HeldRule, exact
from gate.verdict.compatibility.tools import tool_changes
from gate.verdict.setups import changes_since, comparable_setup
from gate.verdict.tool_tokens import sizes_of, tool_tokens


def compare_tools(target: TargetResult) -> None:
    old = _old_setup(target)
    target.tool_changes = tool_changes(*_changed_tools(target, old)) if old else []
    target.tool_tokens = tool_tokens(target, old)


def tool_rules(target: TargetResult, rules: Rules) -> Iterator[AppliedRule]:
    old = _old_setup(target)
    if old is None:
        return
    if rules.breaking_changes == "fail":
        yield _breaking_change(target)
    if rules.max_token_growth is not None and sizes_of(old):
        yield _token_growth(target, old, rules.max_token_growth)


def accepted_breaks(base: Baseline, own: Baseline | None) -> list[str]:
    """Say which breaking changes a pull request has recorded, and so no longer shows."""
    if own is None:
        return []
    phrases = []
    gone = [entry for name, entry in base.targets.items() if name not in own.targets]
    for name, recorded in own.targets.items():
        # A new name may be that of a vanished target, which must not hide what was broken.
        earlier = [base.targets[name]] if name in base.targets else gone
        outcomes = [_breaking_change(_compared(name, recorded.setup, each)) for each in earlier]
        broken = [each for each in outcomes if isinstance(each, BrokenRule)]
        if broken and len(broken) == len(outcomes):
            phrases.append(f"records a breaking change in the baseline ({broken[0].message})")
    return list(dict.fromkeys(phrases))


def _compared(name: str, setup: Setup, baseline: BaselineTarget) -> TargetResult:
    target = TargetResult(name, setup=setup, baseline=baseline)
    target.changes = changes_since(baseline, target)
    compare_tools(target)
    return target


def _old_setup(target: TargetResult) -> Setup | None:
    """Give the baseline's setup, unless one side has no tools on record to compare."""
    if not target.baseline or not target.baseline.setup.digests:
        return None
    if target.setup.is_apps and not target.setup.system:
        return None
    return comparable_setup(target.baseline, target.setup)


def _changed_tools(
    target: TargetResult, old: Setup
) -> tuple[dict[str, JsonObject], dict[str, JsonObject]]:
    """Give the old and the new definitions of the tools that are listed as changed."""
    changed = {change.piece for change in target.changes}
    before, now = (
        {label: each for label, each in tools.items() if str(Piece.of_tool(label)) in changed}
        for tools in (old.tools, target.setup.tools)
    )
    return before, now


def _breaking_change(target: TargetResult) -> AppliedRule:
    found = [change for change in target.tool_changes if change.kind == ChangeKind.BREAKING]
    if not found:
        return HeldRule(Rule.BREAKING_CHANGE)
    message = found[0].summary
    if len(found) > 1:
        message += f", and {counted(len(found) - 1, 'more breaking change')}"
    return BrokenRule(Rule.BREAKING_CHANGE, target.name, message)


def _token_growth(target: TargetResult, old: Setup, most: float) -> AppliedRule:
    """Growth is taken from the definitions alone, so that no run's usage can move the verdict."""
    before, now = (sum(sizes_of(each).values()) for each in (old, target.setup))
    growth = Fraction(now - before, before)
    if growth <= exact(most):
        return HeldRule(Rule.MAX_TOKEN_GROWTH)
    message = f"the tool list grew by {percent(growth)} ({percent(most)} allowed)"
    return BrokenRule(Rule.MAX_TOKEN_GROWTH, target.name, message)
