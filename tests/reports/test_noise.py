from collections import Counter

import pytest

from gate.testing import call, http_error
from support import lookups, right, wrong_at_first, wrong_on


def after(times, first, then):
    seen = Counter()

    def script(request):
        seen[request.prompt] += 1
        return (first if seen[request.prompt] <= times else then)(request)

    return script


@pytest.mark.parametrize("wrong_trials", [0, 1, 3])
def test_a_flaky_case_is_called_flaky_whatever_its_luck(project, wrong_trials):
    project.setup(lookups(3), wrong_at_first(1, 0), max_drop="20%").baseline("--concurrency", 1)
    ran = project.run("--concurrency", 1, script=wrong_at_first(wrong_trials, 0))
    assert "Safe to merge" in ran.comment and "1 flaky" in ran.comment and "1 flaky" in ran.output
    assert not any(words in ran.comment for words in ("newly", "Lock in", "failing as before"))


def test_what_fresh_trials_confirmed_and_what_was_noise(project):
    project.setup(lookups(4), confirm="auto").baseline()
    ran = project.run(script=wrong_at_first(3, 0, then=wrong_on(1)))
    fresh = [t for case in ran.cases.values() for t in case["trials"] if t["confirming"]]
    assert f"Confirmed by {len(fresh)} fresh trials over 4 cases" in ran.comment
    assert "Noise: `c0` failed only at first." in ran.comment and "deeper" not in ran.comment
    ran = project.run(script=wrong_at_first(3, 0))
    assert "Safe to merge" in ran.comment and "Cleared by" in ran.comment


def test_a_red_whose_fresh_trials_were_lost_is_not_called_confirmed(project):
    project.setup(lookups(2), confirm="auto").baseline()
    ran = project.run(script=after(3, wrong_on(0), lambda _: http_error(500)))
    assert ran.code == 1 and "Confirmed" not in ran.comment
    assert "This red could not be confirmed: 6 of 6 fresh trials got no answer" in ran.comment


def test_one_fresh_trial_cannot_cover_both_ways_of_streaming(project):
    project.setup(lookups(2), target={"stream": "both"}, confirm=1).baseline()
    assert "`confirm: 1` is too few for `stream: both`" in project.run(script=wrong_on(0)).comment


def test_confirm_and_then_a_deeper_baseline_are_suggested(project):
    project.setup(lookups(2)).baseline()
    ran = project.run("--concurrency", 1, script=wrong_at_first(1, 0))
    assert "rests on unstable cases (`c0`). `confirm: auto` would check" in ran.comment
    assert "records a deeper one" in project.setup(lookups(2), confirm="auto").run().comment


def test_a_thin_drop_is_told_as_one_thing(project):
    project.setup(lookups(8), confirm="auto").baseline()
    seen = Counter()

    def every_fourth(request):
        seen[request.prompt] += 1
        return call("find", {"id": "B"}) if seen[request.prompt] % 4 == 1 else right(request)

    ran = project.run("--concurrency", 1, script=every_fourth)
    assert "The drop is spread thinly: 8 of 8 cases now fail at times" in ran.comment
    assert "Reproduce: `toolcall-gate run`" in ran.comment
    project.setup(lookups(8), every_fourth, confirm="auto", min_accuracy="99%")
    lead = project.run("--concurrency", 1).comment.splitlines()[1]
    assert "spread thinly" in lead and "Also: accuracy is" in lead
