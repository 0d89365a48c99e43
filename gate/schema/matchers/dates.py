"""Read a day, and perhaps a time, from text. A spelling with two readings gives none."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone

_MONTHS = (
    "january jan januar janvier enero января январь",
    "february feb februar février febrero февраля февраль",
    "march mar märz mars marzo марта март",
    "april apr avril abril апреля апрель",
    "may mai mayo мая май",
    "june jun juni juin junio июня июнь",
    "july jul juli juillet julio июля июль",
    "august aug août agosto августа август",
    "september sep sept septembre septiembre сентября сентябрь",
    "october oct oktober octobre octubre октября октябрь",
    "november nov novembre noviembre ноября ноябрь",
    "december dec dezember décembre diciembre декабря декабрь",
)
_MONTH = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = {name[:n]: index for index, name in enumerate(_WEEKDAYS) for n in (3, 4, 5, 9)}
_FILLERS = {"st", "nd", "rd", "th", "of", "the", "de", "er", "г", "года", *"年月日년월일"}
_NOT_ONE_DAY = re.compile(r"[<>=!~≤≥≠*]|\.\.")  # a comparison or an open range, as in a filter
_COMPACT_TIME = re.compile(r"(?<=^\d{8}t)(\d\d)(\d\d)(\d\d)?")
# In `+01:00[Europe/Paris]`, the offset says all that is needed.
_ZONE_NAME = re.compile(r"(?:(?<=[+-]\d\d:\d\d)|(?<=\dz))\[[\w/+-]+\]$")
_TIME = re.compile(
    r"(?:t|\s|\sat\s|日)(?P<hour>\d\d?)(?=:|\s?[ap]m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?\s?(?P<half>[ap]m)?"
    r"\s?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?$"
)


def read_date(text: str) -> date | None:
    """Give the day, which is a `datetime` if the text also has a time."""
    if len(text) > 80:
        return None
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if _NOT_ONE_DAY.search(text):
        return None
    text = _COMPACT_TIME.sub(lambda found: ":".join(filter(None, found.groups())), text)
    text = _ZONE_NAME.sub("", text).replace("a.m.", "am").replace("p.m.", "pm")
    clock = _TIME.search(text)
    if clock is None:
        return _read_day(text)
    day = _read_day(text[: clock.start()])
    try:
        return datetime.combine(day, _read_time(clock)) if day else None
    except ValueError:
        return None


def is_same_date(wanted_text: str, text: str) -> bool:
    """Compare as much as `wanted_text` gives: the day, the time on the clock, or the instant."""
    wanted, got = read_date(wanted_text), read_date(text)
    if wanted is None or got is None:
        return False
    if not isinstance(got, datetime):
        return wanted == got
    if not isinstance(wanted, datetime):
        return wanted == got.date()
    if wanted.tzinfo is None:
        return wanted == got.replace(tzinfo=None)
    return wanted == got


def _read_time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("the hour is not on a 12-hour clock")
        hour %= 12
        if clock["half"] == "pm":
            hour += 12
    zone = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond, zone)


def _read_day(text: str) -> date | None:
    if re.fullmatch(r"[0-9]{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    tokens = [t for t in re.findall(r"[0-9]+|[^\W0-9]+", text) if t not in _FILLERS]
    weekdays = [_WEEKDAY[t] for t in tokens if t in _WEEKDAY]
    days = _readings([t for t in tokens if t not in _WEEKDAY])
    if len(days) != 1:
        return None
    day = days.pop()
    return day if all(weekday == day.weekday() for weekday in weekdays) else None


def _readings(tokens: list[str]) -> set[date]:
    if len(tokens) != 3:
        return set()
    first, second, third = tokens
    year_first = len(first) == 4 and first not in _MONTH
    orders = [tokens] if year_first else [[third, first, second], [third, second, first]]
    days = set()
    for year, month, day in orders:
        try:
            if len(year) == 4:
                days.add(date(int(year), _MONTH.get(month) or int(month), int(day)))
        except (ValueError, OverflowError):
            continue
    return days
