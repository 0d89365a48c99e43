"""Plan the renaming of a tool or an argument in the cases, the config and the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gate.authoring.rename.baseline import BaselineRenamer
from gate.authoring.rename.mentions import Mentions
from gate.authoring.rename.names import Renaming, read_renaming
from gate.authoring.rename.views import View, is_builtin, still_to_do_in, view_of
from gate.authoring.rewriting import Rewrite, plan_rewrite, read_bytes
from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.privacy.masking import Masker
from gate.storage.baseline import file
from gate.storage.store import baseline_change, read_baseline, read_earlier_baseline
from gate.suite.cases.expectations import called_name
from gate.suite.config.reading import Config, masked_problem
from gate.suite.editing.edits import applied, gathered
from gate.suite.editing.files import why_not_editable
from gate.suite.editing.spelling import Spelling
from gate.suite.formats.document import Document, Location
from gate.suite.tables.workbooks import refuse_to_edit
from gate.system.files import decode
from gate.system.user_files import FileChange


@dataclass(slots=True)
class RenamePlan:
    renaming: Renaming
    masker: Masker
    rewrites: list[Rewrite] = field(default_factory=list)  # of the config and the datasets
    baseline: FileChange | None = None
    left_alone: list[Problem] = field(default_factory=list)
    still_to_do: list[Problem] = field(default_factory=list)  # in the tool's own source


def plan_rename(config: Config, old: str, new: str) -> RenamePlan:
    """Work out every change, and write none."""
    config.raise_problems()
    if not config.exists:
        raise InvalidInput(Problem("there is no config here", "name it with --config"))
    path, files = config.baseline_path(), config.loading.files
    has_baseline = read_baseline(path, files, required=bool(config.overrides.baseline))
    baseline_bytes = read_bytes(path) if has_baseline else b""
    stored = read_earlier_baseline(path, files).stored
    setups = [target.setup for target in stored.baseline.targets.values()] if stored else []
    recorded = [
        each for setup in setups for label, each in setup.tools.items() if "@builtin:" not in label
    ]

    # If the words name an argument, no tool has either name, and this view renames nothing.
    before = view_of(config, Renaming(new, old), {})
    present = [offered.tool.definition() for offered in before.tools]
    calls = [c for cases in before.cases.values() for case in cases for c in case.written_calls]
    names = {each["name"] for each in (*present, *recorded)}
    names |= {called_name(call) for call in calls if not call.is_glob and before.has_app}
    expected = {called_name(call) for call in calls}
    try:
        renaming = read_renaming(old, new, names | (expected & {old})).narrowed(present)
    except InvalidInput:
        _raise(before, before.problems)  # a file that did not load may be the cause
        raise
    if renaming.tool and new in names:
        before = view_of(config, renaming.backwards, {})

    plan = RenamePlan(renaming, before.config.masker())
    mentions = _mentions(renaming, before, frozenset(names))
    is_mentioned = bool(mentions.edits)
    mentions.in_mask(before.config.location, plan.masker)
    plan.left_alone += mentions.left_alone
    texts = {doc.name: _plan_file(doc, mentions, plan) for doc in mentions.edits}
    after = view_of(config, renaming, texts)
    lasting = {problem.message for problem in after.problems}
    _raise(before, [problem for problem in before.problems if problem.message in lasting])
    _check_names(renaming, present, recorded, is_mentioned=is_mentioned, has_app=before.has_app)
    if len(before.written) != len(after.written):
        _raise(after, after.problems)

    if stored:
        renamed = BaselineRenamer(renaming, before, after).renamed(stored)
        if renamed != stored:
            plan.baseline = baseline_change(path, baseline_bytes, file.render(renamed))
    plan.left_alone = before.config.masked(plan.left_alone)
    plan.still_to_do = before.config.masked(list(_still_to_do(renaming, before)))
    return plan


def _raise(view: View, problems: list[Problem]) -> None:
    if problems:
        raise InvalidInput(*view.config.masked(problems))


def _mentions(renaming: Renaming, view: View, names: frozenset[str]) -> Mentions:
    tools = [each.tool for each in view.tools if each.tool.name in (renaming.old, renaming.new)]
    namespaces = {t.native.namespace["name"] for t in tools if t.native and t.native.namespace}
    mentions = Mentions(renaming, names, frozenset(namespaces), view.has_app)
    top = view.config.location
    mentions.in_config(top)
    cases = [case.location for case in view.written if not is_builtin(case.location)]
    for document in dict.fromkeys(case.document for case in cases):
        if document is not top.document:
            mentions.in_defaults(Location(document))
    for case in cases:
        mentions.in_case(case)
    return mentions


def _plan_file(document: Document, mentions: Mentions, plan: RenamePlan) -> str:
    """Add a file's rewrite to the plan. Return its text once the rest is done by hand."""
    path, name, edits = Path(document.name), document.name, mentions.edits[document]
    refuse_to_edit(name)
    text = decode(read_bytes(path), name)
    possible = []
    for edit in edits:
        if reason := why_not_editable(text, name, edit):
            place, new = Location(document, edit.path), plan.renaming.new
            if place in mentions.guards:
                message = f"nothing was renamed, since this would not guard `{new}`: {reason}"
                problem = place.problem(message, f"add `{new}` by hand, and rename again")
                raise InvalidInput(masked_problem(plan.masker, problem))
            plan.left_alone.append(place.problem(f"left alone: {reason}", f"write `{new}` by hand"))
        else:
            possible.append(edit)
    rewrite = plan_rewrite(path, possible)
    if possible:
        plan.rewrites.append(rewrite)
    if len(possible) == len(edits):
        return decode(rewrite.after, name)
    return Spelling(is_json=True).inline(applied(document.data, gathered(edits)))


def _check_names(
    renaming: Renaming,
    present: list[JsonObject],
    recorded: list[JsonObject],
    *,
    is_mentioned: bool,
    has_app: bool,
) -> None:
    """Refuse to merge two things into one, and a name that looks mistyped."""
    old, new = renaming.old_in_full, renaming.new_in_full
    has_old, has_new = renaming.is_in, renaming.backwards.is_in
    for definitions, where in ((present, "the tools have"), (recorded, "the baseline has")):
        if any(map(has_old, definitions)) and any(map(has_new, definitions)):
            if renaming.tool and not any(has_old(each) and has_new(each) for each in definitions):
                continue  # one of the tool's several definitions is renamed already
            message = f"{where} both `{old}` and `{new}`"
            raise InvalidInput(Problem(message, "a rename cannot merge them: choose another name"))
    if any(has_old(each) or has_new(each) for each in present):
        return
    was_recorded = any(map(has_old, recorded))
    if not is_mentioned and not was_recorded and not any(map(has_new, recorded)):
        advice = "check its spelling"
        if renaming.tool:
            advice += f". Give a nested argument's whole path: `{renaming.tool}.PARENT.NAME`"
        raise InvalidInput(Problem(f"nothing here has the name `{old}`", advice))
    if was_recorded and not has_app:
        advice = "check the new name"
        if not renaming.tool:
            advice = did_you_mean(new, {each["name"] for each in present}) or advice
        raise InvalidInput(Problem(f"the tools have neither `{old}` nor `{new}`", advice))


def _still_to_do(renaming: Renaming, view: View) -> Iterator[Problem]:
    old, new = renaming.old_in_full, renaming.new_in_full
    for offered in view.tools:
        if renaming.is_in(offered.tool.definition()):
            source = "this MCP server" if offered.server else "this definition"
            message = f"still to do: {source} has `{old}`"
            yield offered.location.problem(message, f"rename it to `{new}` before the next run")
    for target in view.apps:
        if problem := still_to_do_in(target, view.config, renaming):
            yield problem
