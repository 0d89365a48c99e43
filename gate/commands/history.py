"""Keep a run in a history, and read histories back."""

from pathlib import Path

from gate.commands.options import REPORTS, Options
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement
from gate.storage import history_file
from gate.storage.history_file import History
from gate.system.files import Files, display
from gate.verdict.past_runs import PastRun, in_order, past_run


class HistoryKeeper:
    """Checks the file of `--history` before a run is paid for, and adds the run afterwards."""

    def __init__(self, path: Path, options: Options) -> None:
        if options.filters.shard:
            advice = "give --history to the `report` that merges the shards"
            raise InvalidInput(Problem("a shard is only a part of a run", advice))
        files = Files(options.host.workspace)
        if files.inside(path).resolve() in [(options.out_dir / n).resolve() for n in REPORTS]:
            message = f"a report would overwrite {display(path)}"
            raise InvalidInput(Problem(message, "give --history its own file"))
        self._path = path
        self._earlier = history_file.read_before_appending(path, files)

    def add(self, results: Judgement) -> tuple[list[PastRun], list[Problem]]:
        """Append the run, and give every run. A failure to write leaves the verdict alone."""
        notices = self._earlier.notices
        try:
            run = past_run(results)
            history_file.append(self._path, run)
        except (InvalidInput, ValueError) as error:
            return [], [*notices, Problem(f"the run was not added to the history: {error}")]
        return in_order([*self._earlier.runs, run]), notices


def read_histories(names: tuple[str, ...]) -> History:
    """Read histories and results as one history. A folder stands for its results."""
    whole, problems = History(), []
    for path in map(Path, names):
        try:
            part = history_file.read_runs(path / "results.json" if path.is_dir() else path, Files())
        except InvalidInput as error:
            problems += error.problems
        else:
            whole.runs += part.runs
            whole.notices += part.notices
    if not whole.runs and not problems:
        advice = "add one with `toolcall-gate run --history FILE`"
        problems = [*whole.notices, Problem("there is no run in the history", advice)]
    if problems:
        raise InvalidInput(*problems)
    return History(in_order(whole.runs), whole.notices)
