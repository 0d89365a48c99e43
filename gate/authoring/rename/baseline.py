"""Carry a baseline over a rename. No count changes, so whatever broke meanwhile still shows."""

from dataclasses import dataclass, replace

from gate.authoring.rename.names import Renaming
from gate.authoring.rename.views import View, is_builtin
from gate.core.baseline import BaselineCase
from gate.core.jsontext import digest
from gate.core.snapshot import Piece, PieceKind, Snapshot
from gate.storage.baseline.file import StoredBaseline
from gate.suite.model import Case


@dataclass(frozen=True, slots=True)
class BaselineRenamer:
    renaming: Renaming
    before: View
    after: View

    def renamed(self, stored: StoredBaseline) -> StoredBaseline:
        # An id that is made from a case's content changes with its history or its tools.
        pairs = zip(self.before.written, self.after.written, strict=True)
        ids = {old.id: new.id for old, new in pairs}
        builtin = [case for case in self.before.written if is_builtin(case.location)]
        fixed = {name for case in builtin for name in (case.id, case.location.document.name)}
        targets, usage = {}, {}
        for name, target in stored.baseline.targets.items():
            was = {case.id: case for case in self.before.cases.get(name, ())}
            now = {case.id: case for case in self.after.cases.get(name, ())}
            entries = {}
            for old_id, entry in target.cases.items():
                new_id = ids.get(old_id, old_id)
                if old_id in was and new_id in now:
                    entry = _following(entry, was[old_id], now[new_id])
                entries[new_id] = entry if old_id in fixed else self._with_new_names(entry)
            setup = self._setup(target.setup, ids, fixed)
            targets[name] = replace(target, cases=entries, setup=setup)
            if name in stored.usage:
                usage[name] = {ids.get(case, case): u for case, u in stored.usage[name].items()}
        return StoredBaseline(replace(stored.baseline, targets=targets), usage)

    def _with_new_names(self, entry: BaselineCase) -> BaselineCase:
        if entry.app_did:
            deeds = (deed.partition(":") for deed in entry.app_did)
            renamed = (what + colon + self.renaming.tool_name(tool) for what, colon, tool in deeds)
            entry = replace(entry, app_did=sorted(renamed))
        if not entry.wrong_tools:
            return entry
        return replace(entry, wrong_tools=sorted(map(self.renaming.tool_name, entry.wrong_tools)))

    def _setup(self, setup: Snapshot, ids: dict[str, str], fixed: set[str]) -> Snapshot:
        """Rename within the recorded definitions, so that any other edit to a tool still shows."""

        def moved(piece: Piece) -> Piece:
            name, owner = piece.name, ids.get(piece.owner, piece.owner)
            if piece.kind is PieceKind.TOOL and owner not in fixed:
                name = self.renaming.tool_name(name)
            if setup.is_apps:  # its later prompts and tools are named after a tool
                owner = " ".join(map(self.renaming.tool_name, owner.split(" ")))
            return Piece(piece.kind, name, owner)

        tools, successors = {}, self._digests_of_present_tools()
        for label, old in setup.tools.items():
            piece = Piece.of_tool(label)
            new = old if piece.owner in fixed else self.renaming.definition(old)
            tools[moved(piece).label] = new
            successors[digest(old)] = digest(new)
        digests = {}
        for name, value in setup.digests.items():
            piece = Piece.parse(name)
            is_fixed = piece.owner in fixed
            digests[str(moved(piece))] = value if is_fixed else successors.get(value, value)
        system = {str(moved(Piece.parse(name))): lines for name, lines in setup.system.items()}
        return replace(setup, system=system, tools=dict(sorted(tools.items())), digests=digests)

    def _digests_of_present_tools(self) -> dict[str, str]:
        """A definition that was stored masked no longer gives its digest, but its source does."""
        renaming = self.renaming
        present = (offered.tool.definition() for offered in self.before.tools)
        return {
            digest(renaming.backwards.definition(each)): digest(renaming.definition(each))
            for each in present
        }


def _following(entry: BaselineCase, old: Case, new: Case) -> BaselineCase:
    """Update only what was recorded as the case stands, so that no earlier edit is hidden."""
    if entry.digest == old.digest:
        entry = replace(entry, digest=new.digest)
    if entry.asked == old.asked:
        entry = replace(entry, asked=new.asked)
    gone, come = set(old.checks) - set(new.checks), set(new.checks) - set(old.checks)
    if entry.checks and gone <= set(entry.checks):
        entry = replace(entry, checks=sorted((set(entry.checks) - gone) | come))
    return entry
