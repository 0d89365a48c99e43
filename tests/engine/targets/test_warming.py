import json
import re
import threading

import pytest

from gate.targets import pacing
from gate.testing import http_error
from support import finds, lookups, right, sent

LONG = "Be helpful. " * 400


def others_came_during_the_first(project, patience, first=right, **setup):
    lock, second, seen = threading.Lock(), threading.Event(), []

    def script(request):
        if lock.acquire(blocking=False):
            seen.append(second.wait(patience))
            return first(request)
        second.set()
        return right(request)

    ran = project.setup(**{"cases": lookups(4), "system": LONG, **setup}, script=script).run()
    assert ran.target["cases"][-1]["status"] == "pass"
    return seen[0]


@pytest.mark.parametrize("first", [right, lambda _: http_error(500)])
def test_one_request_goes_first_and_the_rest_follow_however_it_ends(project, monkeypatch, first):
    monkeypatch.setattr(pacing, "LONGEST_HOLD", 3600)
    assert not others_came_during_the_first(project, 0.2, first)


@pytest.mark.parametrize(
    "setup",
    [
        {"system": "Short."},
        {"cases": lookups(2)},
        {"prompt_cache": False},
        {"target": {"prompt_cache": False}},
    ],
)
def test_nothing_waits_where_that_cannot_pay(project, monkeypatch, setup):
    monkeypatch.setattr(pacing, "LONGEST_HOLD", 3600)
    assert others_came_during_the_first(project, 20, **setup)


def test_a_first_request_that_hangs_does_not_stall_the_rest(project, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_HOLD", 0.05)
    assert others_came_during_the_first(project, 20)


@pytest.mark.parametrize(
    ("target", "marks"),
    [({"protocol": "anthropic"}, 2), ({"protocol": "bedrock"}, 2), ({"provider": "openrouter"}, 1)],
)
def test_marks_can_be_turned_off_and_are_no_part_of_a_replys_key(project, target, marks):
    def marks_sent():
        body = json.dumps(project.model.requests[-1].body)
        return len(re.findall("cache_control|cachePoint", body))

    settings = {"system": "Help.", "temperatures": [0], "prompt_cache": False}
    project.setup(target=target | {"prompt_cache": True}, **settings).run("--cache", "cache")
    assert marks_sent() == marks
    project.setup(target=target, **settings).run()
    assert marks_sent() == 0
    assert sent(project, "--cache", "cache")[1] == 0


@pytest.mark.parametrize(("prices", "cost"), [({"cached": 0.2}, 0.38), ({}, 2)])
def test_cached_tokens_are_counted_and_priced_apart(project, prices, cost):
    block = {"type": "tool_use", "id": "t", "name": "find", "input": {"id": "p"}}
    usage = {"input_tokens": 100_000, "cache_read_input_tokens": 900_000, "output_tokens": 0}
    reply = http_error(200, {"content": [block], "stop_reason": "tool_use", "usage": usage})
    target = {"protocol": "anthropic", "prices": {"input": 2, "output": 10, **prices}}
    ran = project.once({"expect": finds("p")}, reply, target=target)
    assert ran.trial["usage"]["cached_tokens"] == 900_000
    assert ran.trial["cost"] == pytest.approx(cost)
    assert "900,000 tokens in all from the prompt cache" in ran.comment


def test_a_dry_run_estimates_tokens_and_dollars(project):
    target = {"prices": {"input": 100, "output": 1000, "cached": 0}}
    output = (
        project.setup(lookups(2), target=target, system="four" * 10_000).run("--dry-run").output
    )
    found = re.search(
        r"about ([\d,]+) input and 600 output tokens, or \$(\S+) \(\$(\S+) if", output
    )
    tokens = int(found[1].replace(",", ""))
    assert "An estimate" in output and 60_000 < tokens < 61_000 and not project.model.requests
    assert float(found[2]) == pytest.approx(tokens / 10_000 + 0.6, abs=0.01)
    assert float(found[3]) == pytest.approx(tokens / 60_000 + 0.6, abs=0.01)
