"""Find out whether an imported case would load."""

import json
from functools import lru_cache

from gate.core.chat import Json, JsonObject
from gate.suite.cases.building import CaseBuilder, Scope
from gate.suite.cases.datasets import WrittenCase
from gate.suite.checking import Loading
from gate.suite.config.spec import CaseDefaults, CaseSpec
from gate.suite.formats.document import FLAGS, Location
from gate.suite.model import Toolbox
from gate.suite.tools.reading import ToolReader
from gate.system.files import Files


def fault_of(case: JsonObject, location: Location) -> str:
    """Say why a case would not load, or return ""."""
    loading = Loading(Files())
    if spec := loading.check(CaseSpec, case, location):
        CaseBuilder(loading, _RememberingReader(loading, {})).build_all(
            [WrittenCase(spec, location, CaseDefaults(), case["id"])],
            Scope(tools={} if spec.tools else None),
        )
    return loading.problems[0].message if loading.problems else ""


class _RememberingReader(ToolReader):
    """A log repeats its tools in each record, and reading them takes longer than all the rest."""

    def read(
        self, sources: list[Json], location: Location, outer: Toolbox | None, owner: str = ""
    ) -> Toolbox | None:
        # What a path or a server stands for depends on where it is written.
        are_definitions = all(isinstance(each, dict) and "mcp" not in each for each in sources)
        known = _sound_tools(json.dumps(sources)) if are_definitions else None
        return known or super().read(sources, location, outer, owner)


@lru_cache(maxsize=8)
def _sound_tools(definitions: str) -> Toolbox | None:
    return ToolReader(Loading(Files()), {}).read(json.loads(definitions), FLAGS, {})
