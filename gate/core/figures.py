"""Numbers as every message and report words them."""

from fractions import Fraction


def percent(share: float | Fraction | None) -> str:
    if share is None:
        return "–"
    # A suite with one failure in thousands must not read as perfect.
    shown = min(float(share) * 100, 100 if share == 1 else 99.9)
    return f"{shown:.1f}%".replace(".0%", "%")


def points(share: float | Fraction) -> str:
    number = f"{round(float(share) * 100, 2):g}"
    return f"{number} point{'s' * (number != '1')}"


def signed_points(share: float) -> str:
    return f"{share * 100:+.1f}".replace("-", "−")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(words: list[str], most: int = 5) -> str:
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(f"`{word.replace('`', chr(39))}`" for word in words[:most]) + more
