"""Read the tools that a case's steps add to those that it starts with."""

from dataclasses import dataclass

from gate.core.chat import Json
from gate.suite.checking import Loading
from gate.suite.config.spec import CaseSpec
from gate.suite.formats.document import Location
from gate.suite.model import Toolbox
from gate.suite.tools.reading import ToolReader


@dataclass(frozen=True, slots=True)
class StepToolReader:
    loading: Loading
    reader: ToolReader
    case_id: str
    named: Toolbox | None  # what a bare name picks from

    def read(
        self, spec: CaseSpec, tools: Toolbox | None, location: Location
    ) -> list[Toolbox | None]:
        """Give the tools on offer at each step, or None from where they could not be read."""
        by_step = []
        for index, step in enumerate(spec.steps or ()):
            if step.tools is not None and tools is not None:
                tools = self._with_more(tools, step.tools, location.at("steps", index, "tools"))
            by_step.append(tools)
        return by_step or [tools]

    def _with_more(self, tools: Toolbox, sources: list[Json], location: Location) -> Toolbox | None:
        named = None if self.named is None else self.named | tools
        more = self.reader.read(sources, location, named, self.case_id)
        if more is None:
            return None
        for name in more.keys() & tools.keys():
            if more[name].tool != tools[name].tool:
                message = f"case `{self.case_id}` has a step that defines `{name}` anew"
                self.loading.error(location, message, "a step only adds tools: use another name")
        if more.keys() <= tools.keys():
            message = f"case `{self.case_id}` has a step whose `tools` add nothing"
            self.loading.notice(
                location, message, "list under the case's `tools` those at the start"
            )
        return tools | {name: each for name, each in more.items() if name not in tools}


def source_names(sources: list[Json] | None) -> tuple[str, ...]:
    """Name what a step's `tools` lists. An edit to a definition is no edit to the case."""
    return tuple(map(_source_name, sources or ()))


def _source_name(source: Json) -> str:
    if not isinstance(source, dict):
        return source if isinstance(source, str) else ""
    return _source_name(source.get("name", source.get("function")))
