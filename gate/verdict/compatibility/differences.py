"""One way in which a new schema differs from an old one."""

from dataclasses import dataclass, replace

from gate.core.kinds import ChangeKind

ANY_ITEM, ANY_KEY = "[]", "*"


@dataclass(frozen=True, slots=True)
class Difference:
    kind: ChangeKind
    summary: str  # what follows the place's name, as in "was removed"
    path: tuple[str, ...] = ()
    is_two_way: bool = False  # it is of the same kind for those who read such a value
    renamed_to: str = ""

    @property
    def for_readers(self) -> "Difference":
        """A wider schema breaks those who read a value, as a narrower one does its senders."""
        if self.is_two_way or self.kind is ChangeKind.WORDING:
            return self
        is_narrower = self.kind is ChangeKind.BREAKING
        return replace(self, kind=ChangeKind.ADDITIVE if is_narrower else ChangeKind.BREAKING)

    def under(self, step: str) -> "Difference":
        return replace(self, path=(step, *self.path))

    @property
    def path_text(self) -> str:
        return ".".join(self.path).replace(".[", "[")


def breaking(summary: str, *, two_way: bool = False) -> Difference:
    return Difference(ChangeKind.BREAKING, summary, is_two_way=two_way)


def additive(summary: str, *, two_way: bool = False) -> Difference:
    return Difference(ChangeKind.ADDITIVE, summary, is_two_way=two_way)


def unproven(summary: str) -> Difference:
    """A change that cannot be shown to be harmless, for those who send or those who read."""
    return breaking(summary, two_way=True)


def renaming(name: str) -> Difference:
    return replace(breaking(f"was renamed to `{name}`", two_way=True), renamed_to=name)


def overlap(one: frozenset[str], other: frozenset[str]) -> float | None:
    return len(one & other) / len(one | other) if one or other else None


def wording(summary: str) -> Difference:
    return Difference(ChangeKind.WORDING, summary)


def count_breaking(differences: list[Difference]) -> int:
    return sum(1 for each in differences if each.kind is ChangeKind.BREAKING)
