"""Group notices as they come, since a large log or sheet gives one for each entry."""

from dataclasses import dataclass, field, replace

from gate.core.errors import Problem
from gate.privacy.masking import Masker

_MOST_MESSAGES = 200
_MOST_LINES = 10


@dataclass(slots=True)
class _Group:
    first: Problem
    last_line: int
    other_lines: list[int] = field(default_factory=list)
    unlisted: int = 0


class Notices:
    """Keeps one notice for each message and file, with the lines that it is about."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        self._unshown = 0

    def add(self, notice: Problem) -> None:
        key = (notice.file, notice.message)
        group = self._groups.get(key)
        if group is None:
            if len(self._groups) < _MOST_MESSAGES:
                self._groups[key] = _Group(notice, notice.line)
            else:
                self._unshown += 1
        elif notice.line not in (group.first.line, group.last_line, *group.other_lines):
            group.last_line = notice.line
            if len(group.other_lines) < _MOST_LINES:
                group.other_lines.append(notice.line)
            else:
                group.unlisted += 1

    def problems(self) -> list[Problem]:
        """Return the notices without their excerpts, which may be personal."""
        mask, problems = Masker().text, []
        for group in self._groups.values():
            advice = [group.first.help]
            if group.other_lines:
                more = f" and {group.unlisted:,} more" if group.unlisted else ""
                advice.append(f"also on line {', '.join(map(str, group.other_lines))}{more}")
            message, joined = mask(group.first.message), "; ".join(filter(None, advice))
            problems.append(replace(group.first, message=message, help=joined, excerpt=""))
        if self._unshown:
            problems.append(Problem(f"{self._unshown:,} more warnings are not shown"))
        return problems
