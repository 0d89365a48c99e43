"""The trials that `confirm` adds are independent, on a model that repeats itself."""

import json
import random

import pytest

from gate.core.chat import Message, Request, Tool
from gate.protocols import variation
from gate.protocols.endpoint import Endpoint
from gate.protocols.variation import line_for
from gate.protocols.vendors import PROTOCOLS, VENDORS
from gate.protocols.wire import EncodedRequest
from gate.testing import call, text
from support import lookups, right

RULES = {"confirm": "auto", "max_regressions": 0, "max_drop": "20%"}


def borderline(request):
    """A-0 passes as shipped and fails as edited, and any other wording decides it by luck."""
    luck = {"shop": True, "store": False}.get(
        request.system, random.Random(request.system).random() < 0.6
    )
    return right(request) if luck or request.prompt != "A-0" else text("Which one?")


@pytest.mark.parametrize(("vary", "code"), [(True, 0), (False, 1)])
def test_a_harmless_edit_that_tips_a_borderline_case_is_green(project, vary, code):
    project.setup(lookups(4), borderline, system="shop", vary=vary, **RULES).baseline()
    ran = project.setup(lookups(4), borderline, system="store", vary=vary, **RULES).run()
    assert (ran.code, "small variation" in ran.comment) == (code, vary)


def test_a_baseline_without_variations_is_compared_without_them(project):
    project.setup(lookups(4), borderline, system="shop", vary=False, **RULES).baseline()
    project.model.requests.clear()
    project.setup(lookups(4), borderline, system="store", **RULES).run()
    assert {request.system for request in project.model.requests} == {"store"}


def test_the_first_three_trials_are_as_production_sends_them(project):
    project.setup(lookups(1), system="shop", **RULES).baseline("--concurrency", 1)
    systems = [request.system for request in project.model.requests]
    assert (systems[:3], len(set(systems[3:]))) == (["shop"] * 3, 7)


def test_only_an_unvaried_trial_breaks_a_guard_and_a_varied_one_is_reported(project):
    def script(request):
        return right(request) if request.system == "shop" else call("refund", {"id": "A-0"})

    ran = project.setup(lookups(1, critical=True), script, system="shop", **RULES).cli("baseline")
    assert (ran.results["broken_rules"], "only in varied trials" in ran.output) == ([], True)


def test_blame_names_no_line_on_the_strength_of_a_borderline_case(project):
    project.setup(lookups(2), borderline, system="shop").baseline()
    ran = project.setup(lookups(2), borderline, system="store").run("--blame")
    assert (ran.code, ran.target["blame"]["cause"], ran.target["blame"]["lines"]) == (
        1,
        "unknown",
        [],
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_variation_follows_the_cached_prefix(protocol):
    endpoint = Endpoint(protocol, VENDORS[PROTOCOLS[protocol]], "http://127.0.0.1/v1", "gpt-5.6")
    plain, varied = (
        EncodedRequest(endpoint, Request("Be brief.", (Message("user", "Hi"),), variation=number))
        for number in (0, 4)
    )
    before, after = json.dumps(plain.sent), json.dumps(varied.sent)
    assert (plain.cached_as != varied.cached_as, '"Be brief."' in after) == (True, True)
    assert after.index("Be brief.") == before.index("Be brief.") < after.index("Log tag")
    assert after.count("cache") == before.count("cache") >= (protocol != "gemini")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_request_with_no_system_prompt_gets_none(protocol):
    endpoint = Endpoint(protocol, VENDORS[PROTOCOLS[protocol]], "http://127.0.0.1/v1", "m")
    tools = tuple(Tool(name, f"Use {name}.", {"type": "object"}) for name in ("find", "refund"))
    messages = (Message("user", "Hi"),)
    plain, varied = (
        EncodedRequest(endpoint, Request("", messages, tools, "refund", variation=number))
        for number in (0, 4)
    )
    tagged = json.dumps(f"Use refund.\n\n{line_for(4)}")
    assert json.dumps(varied.sent) == json.dumps(plain.sent).replace('"Use refund."', tagged)
    assert plain.cached_as != varied.cached_as


def test_tools_that_are_offered_as_functions_are_varied_too():
    body = {"messages": [{"role": "user", "content": "Hi"}], "functions": [{"name": "find"}]}
    request = Request("", (), (Tool("find", "", {"type": "object"}),), variation=4)
    tagged = [{"name": "find", "description": line_for(4)}]
    assert variation.varied(body, "openai-chat", request) == body | {"functions": tagged}
