"""What is known of a started application: its request for each case, and its prompts and tools."""

from dataclasses import dataclass, field

from gate.core.chat import Request
from gate.schema.syntax import BadSchema
from gate.suite.config.spec import ToolSettings
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.tools.reading import offer
from gate.targets.app.running import Observation, RunningApp
from gate.targets.app.seen import SeenSetup
from gate.targets.client import RawExchange


@dataclass(slots=True)
class ObservedApp:
    """An application, with what it asked for each of the selected cases."""

    running: RunningApp
    settings: dict[str, ToolSettings]
    seen: SeenSetup | None = None  # None if it never offered a tool
    observations: dict[str, Observation] = field(default_factory=dict)
    spent: list[RawExchange] = field(default_factory=list)  # on the harmless prompts
    later_tools: dict[str, set[str]] = field(default_factory=dict)  # labels, by case
    _offered: dict[str, OfferedTool] = field(default_factory=dict)  # by label

    def toolbox(self, request: Request, after: str = "", *, notes: bool = True) -> Toolbox:
        """Compile a request's tools, and note them for the baseline. May raise `BadSchema`."""
        assert self.seen
        tools = {}
        for tool in request.tools:
            label = self.seen.note_tool(tool, after).label if notes else tool.name
            known = self._offered.get(label)
            if known is None or known.tool != tool:
                try:
                    known = self._offered[label] = offer(tool, self.settings.get(tool.name), label)
                except BadSchema as bad:
                    raise BadSchema(f"the schema of `{tool.name}` is not valid: {bad}") from None
            tools[tool.name] = known
        return tools
