"""Say loudly that a recording switches failing cases off, and what to do instead."""

from dataclasses import replace

from gate.core.errors import Problem
from gate.core.judgement import Judgement
from gate.reports import accepting
from gate.reports.words import capitalised
from gate.verdict.baselines import SwitchedOff


def raised_to_cautions(results: Judgement) -> Judgement:
    """Make each such notice a caution too, which every report shows before anything else."""
    warnings = [each for each in results.notices if isinstance(each, SwitchedOff)]
    others = [each for each in results.notices if not isinstance(each, SwitchedOff)]
    sentences = [_sentence(results, each) for each in warnings]
    notices = [*map(Problem, sentences), *others]
    return replace(results, cautions=[*sentences, *results.cautions], notices=notices)


def _sentence(results: Judgement, warning: SwitchedOff) -> str:
    text = f"{capitalised(warning.message)}. A failure that is recorded no longer fails the gate."
    names = accepting.acceptable(results, warning.case_ids)
    if not names:
        return f"{text} `toolcall-gate accept` cannot help here: mend the cause, and record again."
    offer = f"If the new behaviour is what you want{accepting.scope(names, len(warning.case_ids))}"
    return f"{text} {offer}, run `{accepting.command(results, names)}`"
