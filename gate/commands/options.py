"""What the user asked of a command, on the command line or in the Action's inputs."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.suite.config.overrides import DEFAULT_CONFIG, Filters, Host, Overrides

if TYPE_CHECKING:
    from gate.suite.config.reading import Config

REPORTS = ("results.json", "junit.xml", "comment.md", "report.html", "trace.json", "app.log")
DEFAULT_OUT = "toolcall-gate-report"


@dataclass(frozen=True, slots=True)
class Options:
    config: str | None = None
    overrides: Overrides = Overrides()
    filters: Filters = Filters()
    host: Host = Host()
    out: str | None = None
    cache: str | None = None
    offline: bool = False
    fresh: bool = False
    no_key: str = ""  # which key is missing, if the run is to replay for want of one
    dry_run: bool = False
    blame: bool = False
    failed: bool = False
    history: str | None = None  # the file to which a run appends its line
    verbose: int = 0
    source: str | None = None  # for `baseline --from`
    tools_only: bool = False  # for `baseline`
    results: tuple[str, ...] = ()  # for `report`
    tool_files: tuple[str, ...] = ()  # for `diff`

    @classmethod
    def from_flags(cls, flags: dict[str, Any], host: Host = Host()) -> "Options":
        """Sort a command's parsed flags into the parts that use them."""
        rest = dict(flags)

        def take(part: type) -> dict[str, Any]:
            return {each.name: rest.pop(each.name) for each in fields(part) if each.name in rest}

        overrides, filters = Overrides(**take(Overrides)), Filters(**take(Filters))
        return cls(overrides=overrides, filters=filters, host=host, **rest)

    @property
    def is_live(self) -> bool:
        return not self.offline and not self.no_key

    @property
    def out_dir(self) -> Path:
        return Path(self.out or DEFAULT_OUT)

    def read_config(self) -> "Config":
        from gate.suite.config.reading import read_config

        return read_config(self.config, self.overrides, self.host)

    def repeatable(self) -> list[str]:
        """The flags without which the same command would test something else.

        In the Action, their paths start at the repository's root, whatever folder it ran in.
        """
        folder = self._folder_in_workspace()
        config = self.config
        if folder.parts and not config and Path(DEFAULT_CONFIG).exists():
            config = DEFAULT_CONFIG
        paths = [("config", config), ("baseline", self.overrides.baseline)]
        paths += [("dataset", pattern) for pattern in self.overrides.dataset]
        given = [(flag, os.path.join(*folder.parts, path)) for flag, path in paths if path]
        for name in ("model", "base_url", "protocol", "api_key_env", "max_drop", "min_accuracy"):
            if value := getattr(self.overrides, name):
                given.append((name.replace("_", "-"), value))
        given += [("target", name) for name in self.filters.target]
        return [word for flag, value in given for word in (f"--{flag}", value)]

    def _folder_in_workspace(self) -> Path:
        if self.host.workspace is None or self.tool_files:
            return Path()
        return Path(os.path.relpath(Path.cwd(), self.host.workspace.resolve()))
