"""Put the shards of a run together again."""

from dataclasses import replace
from functools import reduce

from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement, TargetResult
from gate.verdict.baseline.snapshots import with_pieces_of


def merged(parts: list[tuple[str, Judgement]]) -> Judgement:
    """Join the shards, each given with its file's name, into results that await `judge`."""
    if len(parts) == 1 and not parts[0][1].shard:
        return parts[0][1]
    shards = _by_index(parts)
    first = shards[min(shards)]
    assert first.shard
    in_order = [shards[index] for index in sorted(shards)]
    whole = replace(
        first,
        targets=[_target(list(each)) for each in zip(*(p.targets for p in in_order), strict=True)],
        cautions=list(dict.fromkeys(c for part in in_order for c in part.cautions)),
        notices=list(dict.fromkeys(notice for part in in_order for notice in part.notices)),
        aborted=next((part.aborted for part in in_order if part.aborted), ""),
        started=min((part.started for part in in_order if part.started), default=""),
        seconds=max(part.seconds for part in in_order),
    )
    count = first.shard.count
    missing = [f"{index}/{count}" for index in range(1, count + 1) if index not in shards]
    if missing:
        # It stays a shard, so that no accuracy rule is judged on a part of the cases.
        return replace(whole, aborted=f"shard {', '.join(missing[:20])} is missing")
    return replace(whole, shard=None)


def _by_index(parts: list[tuple[str, Judgement]]) -> dict[int, Judgement]:
    shards: dict[int, Judgement] = {}
    problems = []
    sharded = [(name, part.shard) for name, part in parts if part.shard]
    for name, part in parts:
        shard = part.shard
        if not shard:
            why = part.aborted or "merging needs runs that were made with --shard"
            problems += part.problems or [Problem("this is not a shard", why, name)]
            continue
        first_name, first = sharded[0]
        if (shard.count, shard.suite) != (first.count, first.suite):
            advice = "run every shard with the same files, flags and baseline"
            problems.append(Problem(f"this is not from the same run as {first_name}", advice, name))
        elif shard.index in shards:
            problems.append(Problem(f"shard {shard.index} is given twice", "remove one", name))
        else:
            shards[shard.index] = part
    if problems:
        raise InvalidInput(*problems)
    return shards


def _target(parts: list[TargetResult]) -> TargetResult:
    cases = sorted((case for part in parts for case in part.cases), key=lambda case: case.position)
    ran = {case.id for case in cases}
    blames = [part.blame for part in parts if part.blame]
    blames.sort(key=lambda blame: blame.cause == "unknown")  # one that found a cause comes first
    setup = parts[0].setup
    if setup.is_apps:
        setup = reduce(with_pieces_of, (part.setup for part in parts))
    return replace(
        parts[0],
        setup=setup,
        cases=cases,
        changes=[change for part in parts for change in part.changes],  # for their places
        not_selected=[name for name in parts[0].not_selected if name not in ran],
        sampling=next((part.sampling for part in parts if part.sampling != "sent"), "sent"),
        stopped=next((part.stopped for part in parts if part.stopped), ""),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        blame=blames[0] if blames else None,
    )


def with_places(judgement: Judgement, earlier: Judgement) -> Judgement:
    """Only the run itself could search the files, so the same change keeps the place found then."""
    targets = []
    for target, then in zip(judgement.targets, earlier.targets, strict=True):
        places = {(each.piece, each.diff): each.place for each in then.changes if each.place}
        changes = [replace(c, place=places.get((c.piece, c.diff))) for c in target.changes]
        targets.append(replace(target, changes=changes))
    return replace(judgement, targets=targets)
