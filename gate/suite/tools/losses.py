"""Say what a target's protocol cannot carry of the tools and the history that it is given."""

from gate.core.figures import listed
from gate.protocols.tools import carrier_of, is_lost, not_carried
from gate.suite.checking import Loading
from gate.suite.formats.document import Location
from gate.suite.model import OfferedTool, SuiteTarget


def report_losses(target: SuiteTarget, location: Location, loading: Loading) -> None:
    """Give one notice for each kind of loss, and an error for a case that needs a lost tool."""
    protocol = carrier_of(target.endpoint.protocol)
    opening = f"the target `{target.name}` speaks `{target.endpoint.protocol}`, which cannot carry"
    toolboxes = (target.tools, *(case.tools for case in target.cases))
    offered = {each.label: each for toolbox in toolboxes for each in toolbox.values()}
    lost: list[OfferedTool] = []
    by_key: dict[str, list[OfferedTool]] = {}
    for each in offered.values():
        if is_lost(each.tool, protocol):
            lost.append(each)
        else:
            for key in not_carried(each.tool, protocol):
                by_key.setdefault(key, []).append(each)
    for key, tools in by_key.items():
        names = listed(list(dict.fromkeys(each.tool.name for each in tools)))
        advice = "they are sent without it; to send it, give the target `tools` in its own spelling"
        loading.notice(tools[0].location, f"{opening} `{key}` of {names}", advice)
    if lost:
        names = ", ".join(dict.fromkeys(map(_name_and_kind, lost)))
        advice = "the model is tested without them; give the target its own `tools`"
        loading.notice(lost[0].location, f"{opening} these tools at all: {names}", advice)
        _refuse_cases(target, protocol, opening, loading)
    if protocol != "openai-chat":
        ids = [case.id for case in target.cases if any(m.reasoning for m in case.history)]
        if ids:
            message = f"{opening} `reasoning_content` in the history of {listed(ids)}"
            loading.notice(location, message, "the history is sent without it")


def _name_and_kind(offered: OfferedTool) -> str:
    tool = offered.tool
    if tool.native and tool.native.kind != tool.name:
        return f"`{tool.name}` ({tool.native.kind})"
    return f"`{tool.name}`"


def _refuse_cases(target: SuiteTarget, protocol: str, opening: str, loading: Loading) -> None:
    needing: dict[str, tuple[OfferedTool, list[str]]] = {}
    for case in target.cases:
        if case.skip:
            continue
        names = [*(call.tool for call in case.expected_calls), case.tool_choice]
        if case.tool_choice == "required" and all(
            is_lost(each.tool, protocol) for each in case.tools.values()
        ):
            names += case.tools
        for name in dict.fromkeys(names):
            offered = case.tools.get(name)
            if offered and is_lost(offered.tool, protocol):
                needing.setdefault(name, (offered, []))[1].append(case.id)
    for name, (offered, ids) in needing.items():
        message = f"{opening} the tool `{name}`, so these cases cannot pass: {listed(ids)}"
        advice = "give them a `capability`, and leave it out of this target's `capabilities`"
        loading.error(offered.location, message, advice)
