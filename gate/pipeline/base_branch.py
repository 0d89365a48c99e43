"""Choose the baseline to judge by, and notice a pull request that weakens its own."""

from dataclasses import dataclass, field

from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.results import Baseline
from gate.pipeline.options import Options
from gate.storage import store
from gate.suite.model import Suite
from gate.system.files import Files, decode, display
from gate.verdict import baselines


@dataclass(slots=True)
class Reference:
    baseline: Baseline | None
    cautions: list[str] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)


def own_baseline(suite: Suite, options: Options, *, required: bool) -> Baseline | None:
    path = suite.baseline_path
    baseline = store.read_baseline(path, Files(options.workspace), required=required)
    if baseline:
        baselines.require_overlap(baseline, suite.case_ids, display(path))
    return baseline


def choose(suite: Suite, options: Options) -> Reference:
    required = suite.baseline_named
    if not options.fetch_base:
        return Reference(own_baseline(suite, options, required=required))
    try:
        copy = options.fetch_base(suite.baseline_path)
        name = f"{display(suite.baseline_path)} at {copy.commit}"
        raw = copy.content
        base = None if raw is None else store.parse_baseline(decode(raw, name), name)
    except (NoAnswer, InvalidInput) as error:
        if options.judge_by_base:
            raise  # to judge by the pull request's own would let an outage look like a pass
        notice = Problem(f"a lowered baseline would go unnoticed, since {error}")
        return Reference(own_baseline(suite, options, required=required), notices=[notice])

    if base and options.judge_by_base:
        baselines.require_overlap(base, suite.case_ids, name)
        notice = Problem(f"judged by the base branch's baseline, {name}")
        return Reference(base, baselines.weakenings(base, base, suite, copy.commit), [notice])
    own = own_baseline(suite, options, required=required)
    if base:
        return Reference(own, baselines.weakenings(base, own, suite, copy.commit))
    new = (
        f"The base branch has no `{name}`, so this pull request is judged by a baseline of its own."
    )
    return Reference(own, [new] if own else [])
