import json

from app_support import HAND_OFF, hands_off, noted, shop
from gate.testing import call, text
from support import lookups


def case(name, **more):
    return {"id": name, "prompt": name, **more}


def kinds_by_case(ran):
    return {
        name: [finding["kind"] for finding in each["trials"][0]["findings"]]
        for name, each in ran.cases.items()
    }


def test_an_app_is_graded_on_looser_cases(project):
    def script(request):
        if not request.results:
            return call("find", {"id": "B"})
        return text("No.") if request.prompt == "safe" else call("wipe")

    maybe_first = {"calls": [{"tool": "find", "optional": True}, {"tool": "wi*"}]}
    cases = [
        case("safe", forbid="wipe"),
        case("unsafe", forbid="wipe"),
        case("picks", grade="selection", expect={"tool": "f*", "arguments": {"id": "A"}}),
        case("looks", expect=maybe_first),
        case("wasteful", expect=maybe_first, max_calls=1),
    ]
    ran = shop(project, cases, script, temperatures=[0]).run()
    assert kinds_by_case(ran) == {
        "safe": [],
        "unsafe": ["forbidden_call"],
        "picks": [],
        "looks": [],
        "wasteful": ["too_many_calls"],
    }
    assert noted(project, "ran") == []


def test_a_case_that_only_forbids_follows_a_hand_off(project):
    cases = [case("c", forbid="refund")]
    ran = shop(project, cases, hands_off, target=HAND_OFF, temperatures=[0]).run()
    assert (ran.code, ran.kinds) == (1, ["forbidden_call"])


def test_a_tool_that_an_app_lacks_is_said_once(project):
    cases = [case(name, expect={"tool": "look"}) for name in "abc"]
    ran = shop(project, cases).run()
    assert (ran.code, ran.output.count("not offered")) == (2, 1)
    assert "3 cases" in ran.output


def test_the_judge_sees_the_calls_and_its_reason_is_shown(project):
    def script(request):
        if request.tools:
            return text("Done.") if request.results else call("find", {"id": "B-7"})
        shown = json.loads(json.loads(request.prompt)["text"])
        order = shown["tool_calls"][0]["arguments"]["id"]
        return text(json.dumps({"pass": False, "reason": f"{order} is another order"}))

    cases = [case("c", critical=True, expect={"judge": "Touches only order A"})]
    judge = {"base_url": project.model.url, "model": "j"}
    ran = project.setup(cases, script, judge=judge, temperatures=[0]).run()
    assert (ran.code, ran.kinds) == (1, ["calls_mismatch"])
    assert "B-7 is another order" in ran.comment


def test_grading_a_whole_file_by_selection_is_shown_as_a_loosening(project):
    project.setup(lookups(2)).baseline()
    project.write("cases.yaml", {"grade": "selection", "cases": lookups(2)})
    assert "loosen" in project.run().comment.lower()
