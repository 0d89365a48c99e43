"""Read a day from text. A spelling with two readings gives none."""

import re
from datetime import date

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
_FILLERS = {"st", "nd", "rd", "th", "of", "the", "de", "er", "г", "года", "年", "月", "日"}
_TIME = re.compile(
    r"(?:t|\s|\sat\s)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s?(?:[ap]m)?\s?(?:z|utc|[+-]\d\d:?\d\d)?$"
)


def read_date(text: str) -> date | None:
    if len(text) > 80:
        return None
    text = _TIME.sub("", text.strip().casefold())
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
