"""What becomes of a row that cannot be read whole."""

from dataclasses import dataclass, field

from gate.suite.checking import Loading
from gate.suite.formats.document import Location
from gate.system.files import Files


class Unusable(Exception):
    """One entry cannot become a case. The others still can."""


@dataclass(slots=True, kw_only=True)
class Reading:
    """A dataset must be graded as it is written, so any loss is an error. An import goes on."""

    loading: Loading = field(default_factory=lambda: Loading(Files()))

    def skip(self, location: Location, why: str, help: str = "") -> None:
        self.loading.error(location, f"this row cannot be read: {why}", help)

    def lose(self, location: Location, what: str) -> None:
        self.loading.error(location, f"this would not be checked: {what}", "mend it, or remove it")

    def leave_out(self, location: Location, why: str, help: str) -> None:
        """Pass over a row that was never meant as a case."""
        self.loading.notice(location, f"this row is left out: {why}", help)
