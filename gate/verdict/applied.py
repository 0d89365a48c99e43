"""What comes of applying one rule to a target."""

from dataclasses import dataclass
from fractions import Fraction

from gate.core.kinds import Rule
from gate.core.results import BrokenRule


@dataclass(frozen=True, slots=True)
class HeldRule:
    """A rule that was applied to a target, and that the target did not break."""

    rule: Rule
    capability: str = ""  # if the rule is that capability's own

    @property
    def label(self) -> str:
        return f"{self.rule}[{self.capability}]" if self.capability else self.rule


AppliedRule = HeldRule | BrokenRule


def exact(share: float) -> Fraction:
    """Return the decimal that the user wrote, not the float nearest to it."""
    return Fraction(str(share))
