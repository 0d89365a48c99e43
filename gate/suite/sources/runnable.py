"""Decide which tools of an MCP server a target's `run_tools` lets run."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from gate.core.errors import did_you_mean
from gate.core.figures import listed
from gate.suite.checking import Loading
from gate.suite.formats.document import Location
from gate.suite.model import OfferedTool, SuiteTarget


def served_tools(target: SuiteTarget) -> dict[str, OfferedTool]:
    """Give the target's tools that come from a server, by label."""
    offered = [*target.tools.values(), *(t for case in target.cases for t in case.every_tool)]
    return {each.label: each for each in offered if each.server}


def is_matched(offered: OfferedTool, run_tools: Iterable[str]) -> bool:
    return any(fnmatchcase(offered.tool.name, glob) for glob in run_tools)


def may_run(offered: OfferedTool, run_tools: tuple[str, ...]) -> bool:
    """A glob reaches only what the server marks as read-only, and `tool_settings` does not deny."""
    if offered.tool.name in run_tools:
        return True
    is_marked = offered.tool.annotations.get("readOnlyHint") is True
    return is_marked and offered.settings.effect != "write" and is_matched(offered, run_tools)


def check_run_tools(target: SuiteTarget, location: Location, loading: Loading) -> None:
    served = served_tools(target).values()
    if target.endpoint.run_tools and not served:
        message = "`run_tools` has no effect, since nothing here can run a tool"
        loading.error(location, message, "add `app`, take `tools` from an MCP server, or remove it")
        return
    for glob in target.endpoint.run_tools:
        if any(may_run(each, (glob,)) for each in served):
            continue
        if matched := [each.tool.name for each in served if is_matched(each, (glob,))]:
            message = f"`run_tools: {glob}` matches no tool that is marked read-only"
            loading.notice(location, message, f"to run {listed(matched)}, name each in full")
        else:
            message = f"`run_tools: {glob}` matches no tool of an MCP server"
            loading.notice(location, message, did_you_mean(glob, {t.tool.name for t in served}))
