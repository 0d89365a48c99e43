"""Decide what a command replays from the cache, and what it leaves there for later runs."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gate.commands.options import Options
from gate.core.baseline import BaselineTarget
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import dumps
from gate.core.judgement import Judgement
from gate.core.response import Response
from gate.core.run import Run, TargetRun
from gate.core.snapshot import Snapshot
from gate.reports.evidence import is_new_failure
from gate.reports.masked import without_keys
from gate.storage.cache import Cache, CachedReply
from gate.suite.config.reading import Config
from gate.suite.model import Suite
from gate.system.files import Files


def with_cache_of(config: Config, options: Options, *, recording: bool) -> Options:
    """Take the config's cache, unless a flag names one. With it and no key, a run replays."""
    if options.fresh and options.offline:
        raise InvalidInput(Problem("--fresh asks anew, and --offline never asks", "keep one"))
    if options.cache is None and config.spec.cache:
        folder = str(config.location.document.folder / config.spec.cache)
        # A baseline says what the model does today.
        is_fresh = options.fresh or (recording and not options.offline)
        options = replace(options, cache=folder, fresh=is_fresh)
    if options.cache and not (options.fresh or options.offline or recording):
        return replace(options, no_key=config.missing_key(options.filters.target))
    return options


def open_cache(suite: Suite, options: Options) -> Cache | None:
    if not options.cache:
        if options.offline:
            raise InvalidInput(Problem("--offline has nothing to replay", "add --cache DIR"))
        return None
    folder = Files(options.host.workspace).inside(Path(options.cache))
    cases = (case for target in suite.targets for case in target.cases)
    cache = Cache(folder, suite.limits.cache_days, suite.masker, cases, offline=not options.is_live)
    cache.is_fresh, cache.no_key = options.fresh, options.no_key
    return cache


def since_the_last_merge(run: Run, cache: Cache | None) -> Run:
    """Compare each target with the setup that last passed on the default branch, if that is known.

    A limit on the growth of the tools is one on all edits since the baseline, so it keeps that.
    """
    if cache is None or run.rules.max_token_growth is not None:
        return run
    return replace(run, targets=[_since_the_last_merge(target, cache) for target in run.targets])


def _since_the_last_merge(target: TargetRun, cache: Cache) -> TargetRun:
    old = target.baseline
    if old and (kept := cache.get(_key_of_setup(target.name, old))):
        with suppress(ValidationError):
            merged = TypeAdapter(Snapshot).validate_json(kept.response.content)
            if merged.digests != old.setup.digests:
                return replace(target, baseline=replace(old, setup=merged), follows_a_merge=True)
    return target


def keep_what_passed(
    cache: Cache, blank: Run, judged: Judgement, suite: Suite, options: Options
) -> None:
    """A brief fault at the provider must not be replayed, so a red run keeps no reply."""
    is_whole_pass = judged.verdict == "pass" and not judged.shard
    cases = [case for target in judged.targets for case in target.cases]
    may_turn_red = not is_whole_pass and not judged.recording and any(map(is_new_failure, cases))
    if judged.verdict == "fail" or may_turn_red:
        return
    if is_whole_pass and options.host.is_default_branch:
        for before, target in zip(blank.targets, judged.targets, strict=True):
            if before.baseline and not target.not_selected:
                setup = TypeAdapter(Snapshot).dump_json(without_keys(target.setup, suite.masker))
                entry = CachedReply(Response(200, {}, setup), 0, rejected=False)
                cache.put(_key_of_setup(target.name, before.baseline), entry)
    cache.save()


def _key_of_setup(target: str, baseline: BaselineTarget) -> str:
    return hashlib.sha256(dumps(["merged", target, baseline.setup.digests]).encode()).hexdigest()
