"""Build a suite's cases as they are before a rename and after it, whatever the tools say now."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.authoring.rename.names import Renaming
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.suite.cases.building import CaseBuilder, Scope
from gate.suite.cases.datasets import WrittenCase, read_entries
from gate.suite.config.reading import Config, ConfiguredTarget
from gate.suite.formats.document import FLAGS, Location, parse_document
from gate.suite.model import Case, OfferedTool, Toolbox
from gate.suite.tools.reading import ToolReader
from gate.system.files import MAX_BYTES, Files, display
from gate.targets.app.first_look import first_look


@dataclass(frozen=True, slots=True)
class View:
    """A suite as far as it loads. Its problems are kept, since a rename may be what mends them."""

    config: Config
    written: list[WrittenCase]
    cases: dict[str, tuple[Case, ...]]  # by target
    tools: list[OfferedTool]  # under the names that their sources give them now
    apps: list[ConfiguredTarget]

    @property
    def has_app(self) -> bool:
        return bool(self.apps)

    @property
    def problems(self) -> list[Problem]:
        return [problem for problem in self.config.loading.problems if not problem.misfit]


@dataclass(frozen=True, slots=True)
class _PlannedFiles(Files):
    texts: dict[str, str] = field(default_factory=dict)

    def text(self, path: Path, limit: int = MAX_BYTES) -> str:
        return self.texts.get(display(path)) or Files.text(self, path, limit)


class _RenamingReader(ToolReader):
    """Offers a tool under its new name, even if its source or a pick has the old one."""

    def __init__(self, config: Config, renaming: Renaming) -> None:
        super().__init__(config.loading, config.spec.tool_settings)
        self._config, self._renaming = config, renaming

    def read(
        self, sources: list[Json], location: Location, outer: Toolbox | None, owner: str = ""
    ) -> Toolbox | None:
        if is_builtin(location):
            return super().read(sources, location, outer, owner)
        renamed = self._renaming.tool_name
        sources = [renamed(source) if isinstance(source, str) else source for source in sources]
        tools = super().read(sources, location, outer, owner)
        if tools is None:
            return None
        return {renamed(name): self._as(renamed(name), each) for name, each in tools.items()}

    def _as(self, name: str, offered: OfferedTool) -> OfferedTool:
        settings = self._config.spec.tool_settings.get(name, offered.settings)
        return replace(offered, tool=replace(offered.tool, name=name), settings=settings)


def is_builtin(location: Location) -> bool:
    return location.document.name.startswith("builtin:")


def view_of(original: Config, renaming: Renaming, texts: dict[str, str]) -> View:
    """Load the suite with these texts in place of its files, and with the tool renamed."""
    document = original.location.document
    if document.name in texts:
        document = parse_document(texts[document.name], document.name)
        document.folder = original.location.document.folder
    config = Config(Location(document), original.overrides, original.host)
    spec, top, loading = config.spec, config.location, config.loading
    loading.files = _PlannedFiles(loading.files.workspace, texts)
    sources = [(pattern, top.at("dataset", index)) for index, pattern in enumerate(spec.dataset)]
    sources += [(pattern, FLAGS) for pattern in config.overrides.dataset]
    inline = None if spec.cases is None else (spec.cases, top.at("cases"))
    written = read_entries(loading, sources, inline)

    reader = _RenamingReader(config, renaming)
    builder = CaseBuilder(loading, reader)
    shared = builder.narrow(Scope(), spec, top)
    # A config may leave its model to the flags of each run.
    targets = config.targets(live=False) if spec.targets else []
    cases = {} if targets else {"default": builder.build_all(written, shared)}
    for target in targets:
        if target.endpoint.app:
            scope = Scope(tools=None, is_apps=True, variables=spec.vars | target.spec.vars)
        else:
            scope = builder.narrow(shared, target.spec, target.location)
        names = target.spec.capabilities
        own = [case for case in written if names is None or case.capability in ("", *names)]
        cases[target.name] = builder.build_all(own, scope)
    seen = [each for group in reader.seen.values() for each in group]
    tools = [each for each in seen if not is_builtin(each.location)]
    return View(config, written, cases, tools, [each for each in targets if each.endpoint.app])


def still_to_do_in(target: ConfiguredTarget, config: Config, renaming: Renaming) -> Problem | None:
    """An application that shows nothing never stops a rename: it may be half edited."""
    old, new = renaming.old_in_full, renaming.new_in_full
    app = f"the app of `{target.name}`"
    definitions = _first_tools(target, config)
    if any(map(renaming.is_in, definitions)):
        message = f"still to do: {app} has `{old}`"
        return Problem(message, f"rename it to `{new}` before the next run")
    if any(map(renaming.backwards.is_in, definitions)):
        return None
    if definitions:
        message = f"{app} starts with neither `{old}` nor `{new}`"
        return Problem(message, "check the new name. If it comes after a hand-off, rename it there")
    message = f"{app} showed no tool, so it may still have `{old}`"
    return Problem(message, f"rename it to `{new}` there, then check with `toolcall-gate run`")


def _first_tools(target: ConfiguredTarget, config: Config) -> list[JsonObject]:
    try:
        request = first_look(target.endpoint, config.spec.vars | target.spec.vars).seen.request
    except InvalidInput:
        return []
    return [tool.definition() for tool in request.tools] if request else []
