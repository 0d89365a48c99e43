"""Compare values of which one may have `[key]` where the other has what that stands for."""

from fnmatch import fnmatchcase
from glob import escape

from gate.core.chat import Json
from gate.privacy.masking import HIDDEN_KEY, Masker


def spelled_like(old: Json, new: Json) -> Json:
    """Give `old`, with the spelling of `new` wherever the two differ only in what is hidden.

    What is hidden depends on the environment and on the release, so it is never a change.
    """
    if old == new:
        return old
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: spelled_like(item, new.get(key, item)) for key, item in old.items()}
    if isinstance(old, list) and isinstance(new, list):
        return _items_spelled_like(old, new)
    if isinstance(old, dict | list) or isinstance(new, dict | list):
        return old
    return new if _are_alike(str(old), str(new)) else old


def _items_spelled_like(old: list[Json], new: list[Json]) -> list[Json]:
    """Texts may have moved, as lines do. Any other item is held against the one in its place."""
    was, now = ({item for item in each if isinstance(item, str)} for each in (old, new))
    came = [item for item in new if isinstance(item, str) and item not in was]
    hiding = [item for item in came if HIDDEN_KEY in item]
    items = []
    for at, item in enumerate(old):
        if not isinstance(item, str):
            item = spelled_like(item, new[at]) if at < len(new) else item
        elif item not in now:
            rivals = new[at : at + 1] + (came if HIDDEN_KEY in item else hiding)
            fresh = (each for each in rivals if isinstance(each, str) and each not in was)
            item = next((each for each in fresh if _are_alike(item, each)), item)
        items.append(item)
    return items


def _are_alike(old: str, new: str) -> bool:
    if HIDDEN_KEY not in old and HIDDEN_KEY not in new:
        return False
    mask = Masker(personal=False).text
    was, now = mask(old).split(" "), mask(new).split(" ")
    return len(was) == len(now) and all(map(_is_same_word, was, now))


def _is_same_word(one: str, other: str) -> bool:
    if one.count(HIDDEN_KEY) == other.count(HIDDEN_KEY):
        return one == other
    plainer, masked = sorted((one, other), key=lambda word: word.count(HIDDEN_KEY))
    return fnmatchcase(plainer, "?*".join(map(escape, masked.split(HIDDEN_KEY))))
