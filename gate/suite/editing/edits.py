"""Changes to a document's data. Every path refers to the data before any of the changes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gate.core.chat import Json
from gate.core.jsontext import JsonPath, equal, path_text


@dataclass(frozen=True, slots=True)
class SetValue:
    """Replace a value, add a key, or append to a list if the index is the list's length."""

    path: JsonPath
    value: Json


@dataclass(frozen=True, slots=True)
class DeleteValue:
    """Remove a key with its value, or an item of a list."""

    path: JsonPath


@dataclass(frozen=True, slots=True)
class RenameKey:
    """Give another name to the key at the end of `path`. It keeps its place and its value."""

    path: JsonPath
    new_key: str


Edit = SetValue | DeleteValue | RenameKey


class NotEditable(ValueError):
    """An edit cannot be made. The message gives the reason."""

    def __init__(self, reason: str, path: JsonPath = ()) -> None:
        super().__init__(reason)
        self.path = path


@dataclass(slots=True)
class Change:
    """What the edits do to one value and to the values inside it."""

    replacement: SetValue | None = None
    is_deleted: bool = False
    new_key: str | None = None
    inside: dict[str | int, "Change"] = field(default_factory=dict)


def gathered(edits: Iterable[Edit]) -> Change:
    """Arrange edits as a tree that has the shape of the data."""
    root = Change()
    for edit in edits:
        change = root
        for part in edit.path:
            change = change.inside.setdefault(part, Change())
        if isinstance(edit, DeleteValue):
            change.is_deleted = True
        elif isinstance(edit, RenameKey) and change.new_key in (None, edit.new_key):
            change.new_key = edit.new_key
        elif isinstance(edit, SetValue) and change.replacement in (None, edit):
            change.replacement = edit
        else:
            raise _clash(edit.path)
    return root


def applied(data: Json, change: Change, path: JsonPath = ()) -> Json:
    """Return the data after the change. The data that is given stays as it is."""
    if change.replacement:
        if change.inside:
            raise _clash(path)
        return change.replacement.value
    if not change.inside:
        return data
    if not isinstance(data, dict | list):
        named = f"`{path_text(path)}`" if path else "the file"
        raise NotEditable(f"{named} is neither a mapping nor a list", path)
    old: dict[str | int, Json] = dict(data.items() if isinstance(data, dict) else enumerate(data))
    added = [key for key in change.inside if key not in old]
    if isinstance(data, list):
        fitting = [index for index in range(len(old), len(old) + len(added)) if index in added]
        added = [*fitting, *(key for key in added if key not in fitting)]
    new: dict[str | int, Json] = {}
    for position, key in enumerate([*old, *added]):
        inner, here = change.inside.get(key, Change()), (*path, key)
        fits = isinstance(key, str) if isinstance(data, dict) else key == position
        if not fits or (key not in old and not inner.replacement):
            raise NotEditable(f"there is no `{path_text(here)}`", here)
        if inner.is_deleted:
            if inner != Change(is_deleted=True):
                raise _clash(here)
            continue
        name = key if inner.new_key is None else inner.new_key
        if name in new:
            raise NotEditable(f"the key `{name}` is already there", here)
        new[name] = applied(old.get(key), inner, here)
    return new if isinstance(data, dict) else list(new.values())


def differences(old: Json, new: Json, path: JsonPath = ()) -> Iterator[Edit]:
    """Yield small edits that turn `old` into `new`."""
    if equal(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = zip(old, new, strict=False)
        renamed = {gone: come for gone, come in pairs if gone not in new and come not in old}
        for key, value in old.items():
            if key in renamed:
                yield RenameKey((*path, key), renamed[key])
                yield from differences(value, new[renamed[key]], (*path, key))
            elif key in new:
                yield from differences(value, new[key], (*path, key))
            else:
                yield DeleteValue((*path, key))
        for key, value in new.items():
            if key not in old and key not in renamed.values():
                yield SetValue((*path, key), value)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_differences(old, new, path)
    else:
        yield SetValue(path, new)


def _list_differences(old: list[Json], new: list[Json], path: JsonPath) -> Iterator[Edit]:
    taken = 0
    for index, item in enumerate(old):
        has_spare = len(old) - index > len(new) - taken
        if has_spare and (taken == len(new) or not equal(item, new[taken])):
            yield DeleteValue((*path, index))
        else:
            yield from differences(item, new[taken], (*path, index))
            taken += 1
    for index in range(taken, len(new)):
        yield SetValue((*path, index), new[index])


def _clash(path: JsonPath) -> NotEditable:
    return NotEditable(f"two edits change `{path_text(path)}` in different ways", path)
