"""One way in which a new schema differs from an old one."""

from dataclasses import dataclass, replace

from gate.core.kinds import ChangeKind

ANY_ITEM, ANY_KEY = "[]", "*"


@dataclass(frozen=True, slots=True)
class Difference:
    kind: ChangeKind
    summary: str  # what follows the place's name, as in "was removed"
    path: tuple[str, ...] = ()

    def under(self, step: str) -> "Difference":
        return replace(self, path=(step, *self.path))

    @property
    def path_text(self) -> str:
        return ".".join(self.path).replace(".[", "[")


def breaking(summary: str) -> Difference:
    return Difference(ChangeKind.BREAKING, summary)


def additive(summary: str) -> Difference:
    return Difference(ChangeKind.ADDITIVE, summary)


def wording(summary: str) -> Difference:
    return Difference(ChangeKind.WORDING, summary)


def count_breaking(differences: list[Difference]) -> int:
    return sum(1 for each in differences if each.kind is ChangeKind.BREAKING)
