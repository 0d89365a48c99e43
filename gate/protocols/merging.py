"""Combine JSON bodies without losing what we do not understand of them."""

from gate.core.chat import Json, JsonObject


def merged(body: JsonObject, params: JsonObject) -> JsonObject:
    """`params` laid over `body`, at every depth. A null removes a key that we would send."""
    result = dict(body)
    for key, value in params.items():
        if value is None and key in body:
            del result[key]
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            result[key] = merged(body[key], value)
        else:
            result[key] = value
    return result


def rebased(original: Json, before: Json, after: Json) -> Json:
    """Apply to `original` the edit that turned `before` into `after`.

    `before` is how we would have written `original` ourselves. So whatever the edit leaves alone
    stays as its author wrote it, keys that we do not know included.
    """
    if before == after:
        return original
    values = (original, before, after)
    if all(isinstance(value, dict) for value in values):
        result = dict(original)
        for key in before.keys() - after.keys():
            result.pop(key, None)
        for key, value in after.items():
            if key not in before or before[key] != value:
                result[key] = rebased(original.get(key), before.get(key), value)
        return result
    if all(isinstance(value, list) for value in values):
        return _rebased_list(original, before, after)
    return after


def _rebased_list(original: list[Json], before: list[Json], after: list[Json]) -> list[Json]:
    if after[: len(before)] == before:
        return original + after[len(before) :]
    if len(original) != len(before):
        return after
    result = []
    for index, item in enumerate(after):
        if item in before:
            result.append(original[before.index(item)])
        elif index < len(before) and _is_same_entry(before[index], item, after):
            result.append(rebased(original[index], before[index], item))
        else:
            result.append(item)
    return result


def _is_same_entry(old: Json, new: Json, after: list[Json]) -> bool:
    """Whether `new` is an edit of `old`, and not another message or tool in its place."""
    if old in after or not isinstance(old, dict) or not isinstance(new, dict):
        return False
    return _identity(old) == _identity(new)


def _identity(entry: JsonObject) -> list[Json]:
    inner = entry.get("function") or entry.get("toolSpec") or entry
    return [entry.get("role"), entry.get("type"), inner.get("name")]
