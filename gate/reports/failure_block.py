"""Cases that fail in the same way, as one block of the comment."""

from gate.core.figures import listed
from gate.core.jsontext import clip
from gate.core.results import TargetResult
from gate.reports import evidence
from gate.reports.evidence import Group, representative_trial
from gate.reports.takeovers import Takeover
from gate.reports.text import code, fenced, prose


def failure_block(title: str, target: TargetResult, group: Group) -> str:
    first, *others = group.cases
    trial = representative_trial(first)
    assert trial
    about = " · ".join([code(first.id), *map(prose, evidence.circumstances(first))])
    if isinstance(group, Takeover):
        sources = prose(clip(group.sources, 2000))
        lines = [f"**{title}:** {prose(group.cause)}.<br>{sources}<br>For example, {about}"]
    else:
        lines = [f"**{title}:** {code(clip(group.cause, 200))}<br>{about}"]
    worsening = evidence.before_and_now(target, group.cases)
    if worsening and worsening != evidence.before_and_now(target, target.cases):  # said at the top
        lines[0] += f"<br>{prose(clip(worsening, 1000))}"
    lines.append(fenced(evidence.diff_text(trial), "diff"))
    owners = sorted({case.owner for case in others} - {"", first.owner})
    if isinstance(group, Takeover):
        if owners:
            lines.append(prose(f"Other owners: {listed(owners)}."))
    elif others:
        also = f"Also {listed([case.id for case in others], 10)}"
        if owners:
            also += f" (owners: {listed(owners)})"
        lines.append(prose(f"{also}."))
    return "\n".join(lines)
