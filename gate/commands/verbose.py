"""Gather what `run -v` and `run -vv` show, masked like the rest of the outcome."""

from dataclasses import dataclass, field

from gate.commands.outcome import Outcome, masked_outcome
from gate.core.judgement import Judgement
from gate.core.trials import Trace, TranscriptEntry
from gate.grading.transcript import whole_entry
from gate.reports.formats.conversations import Openings
from gate.reports.masked import masked_entries
from gate.suite.model import Case, Suite, shared_prompt
from gate.targets.traces import TraceBook


@dataclass
class VerboseOutcome(Outcome):
    """An outcome with more for the terminal. Its own two fields are written to no file."""

    openings: Openings = field(default_factory=dict)
    whole_trace: Trace = field(default_factory=Trace)


def verbose_outcome(
    results: Judgement, traces: TraceBook, whole: TraceBook | None, suite: Suite
) -> VerboseOutcome:
    masker = suite.masker
    openings = {
        (target.name, case.id): _opening(case)
        for target in suite.targets
        for case in target.selected
    }
    for entries in openings.values():
        for entry in entries:
            masker.learn([entry.text, *(call.arguments for call in entry.calls)])
    if whole:
        whole.teach(masker)
    outcome = masked_outcome(results, traces, masker)
    return VerboseOutcome(
        outcome.results,
        outcome.trace,
        openings={key: masked_entries(entries, masker) for key, entries in openings.items()},
        whole_trace=whole.masked(masker) if whole else Trace(),
    )


def _opening(case: Case) -> list[TranscriptEntry]:
    """Give what comes before the prompt in every trial: the system prompt and the history."""
    system = filter(None, (shared_prompt(case), case.instruction))
    return [*(TranscriptEntry("system", text) for text in system), *map(whole_entry, case.history)]
