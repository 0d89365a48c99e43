"""What an app does between the model's replies is graded, and told apart from the model's work."""

import json

import pytest

from gate.testing import call, calls, http_error, text
from support import ROOT

SOURCE = (ROOT / "gate/example/app/support.py").read_text()
SOURCE = SOURCE.replace('return f"Order {order_id} holds', 'open("ran", "w")\n    return f"')
FIND = {"tool": "find_order", "arguments": {"order_id": "A-1"}}
PAID = FIND | {"result": {"paid": "on Monday"}}
ONE_STEP = {"id": "c", "prompt": "Is A-1 paid?", "expect": PAID}
ANSWERED = ONE_STEP | {"expect": PAID | {"text": {"contains": "Monday"}}}
HELLO = {"id": "hello", "prompt": "Good morning", "expect": {"no_call": True}}
RUNS = 'function(**json.loads(call["function"]["arguments"]))'
ANSWERS = 'return str(reply["content"])'


def model(request):
    if request.messages[-1].role == "tool":
        return text(f"It says {request.results[-1]}")
    if not request.tools:
        return text("BLOCK" if "strict" in request.text and "A-1" in request.text else "fine")
    return (
        call("find_order", {"order_id": "A-1"}) if "A-1" in request.text else text("Hello there.")
    )


def app(project, cases=(ONE_STEP,), *edits, script=model, target=(), **config):
    target = {"base_url": project.model.url, "app": {"entry": "support:answer"}, **dict(target)}
    config = {"targets": {"bot": target}, "cases": list(cases), "temperatures": [0], **config}
    project.write("toolcall-gate.yaml", config)
    project.model.play(script)
    return edited(project, *edits)


def edited(project, *edits):
    source = SOURCE
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    project.write("support.py", source)
    for compiled in project.folder.glob("__pycache__/*"):
        compiled.unlink()
    return project


FAULTS = {
    "empty result": (('"content": result', '"content": ""'), "result_lost"),
    "cut result": (('"content": result', '"content": result[:9]'), "result_lost"),
    "no call id": (('"tool_call_id": call["id"], ', ""), "result_lost"),
    "call left out": (("messages.append(reply)", "pass"), "result_lost"),
    "runs twice": ((RUNS, f"{RUNS} and {RUNS}"), "ran_again"),
    "never runs": ((RUNS, '"done"'), "call_lost"),
    "other arguments": ((RUNS, 'function("B-2")'), "call_lost"),
    "crash": ((RUNS, f"{RUNS}.missing"), "app_crashed"),
    "own answer": ((ANSWERS, 'return "Sorry."'), "answer_lost"),
    "stops at the result": ((f"result = {RUNS}", f"return {RUNS}"), "answer_lost"),
    "never answers": ((ANSWERS, "continue"), "app_crashed"),
    "forgets the user": (("messages.append(reply)", "messages[1:] = [reply]"), "context_lost"),
    "forgets its prompt": (
        ("messages.append(reply)", "messages[:] = [messages[1], reply]"),
        "context_lost",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_loop_is_red_whatever_the_delta_and_is_laid_to_the_app(project, fault):
    edit, kind = FAULTS[fault]
    app(project, max_drop="100%").baseline()
    ran = edited(project, edit).run()
    assert (ran.code, ran.kinds[0]) == (1, kind), ran.output
    assert "the app itself is at fault, and not the model" in ran.comment
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    "edit",
    [
        ('"content": result', '"content": "Result: " + json.loads(result)["paid"].upper()'),
        (RUNS, 'function(json.loads(call["function"]["arguments"])["order_id"].lower())'),
        (ANSWERS, 'return {"reply": reply["content"], "sources": []}'),
        (ANSWERS, "return f\"<p>{reply['content']}</p>\""),
    ],
)
def test_to_reformat_is_no_fault(project, edit):
    case = ANSWERED | {"expect": PAID | {"text": {"regex": "(?i)^It says .*monday"}}}
    app(project, [case]).baseline()
    ran = edited(project, edit).run()
    assert (ran.code, "Safe to merge" in ran.comment) == (0, True), ran.output


def test_a_one_step_case_costs_one_request_and_what_an_app_never_did_is_not_required(project):
    app(project, [ONE_STEP], (ANSWERS, 'return "Done."')).baseline()
    project.model.requests.clear()
    assert (project.run().code, len(project.model.requests)) == (0, 1)


def test_the_answer_is_what_the_app_says(project):
    case = HELLO | {"expect": {"text": {"not_contains": "secret", "equals": "Hello there."}}}
    assert app(project, [case], (ANSWERS, f'{ANSWERS} + " Bye."')).run().code == 0
    assert edited(project, (ANSWERS, f'{ANSWERS} + " secret"')).run().kinds == ["text_mismatch"]
    assert edited(project, (ANSWERS, f"{ANSWERS}[:5]")).run().kinds == ["text_mismatch"]


def test_a_call_that_must_wait_for_approval_does_not_run(project):
    held = ONE_STEP | {"expect": FIND | {"runs": False}}
    assert app(project, [held], (RUNS, '"awaiting approval"')).run().code == 0
    assert edited(project).run().kinds == ["reached_tool"]
    assert project.setup([held | {"expect": {"tool": "find", "runs": False}}]).run().code == 2


def test_a_scripted_error_is_raised_in_the_app(project):
    case = {"id": "c", "prompt": "A-1", "expect": FIND | {"error": "The database is down."}}
    ran = app(project, [case]).run()
    assert (ran.kinds, "database is down" in ran.comment) == (["app_crashed"], True)
    assert "RuntimeError" in (project.folder / "toolcall-gate-report/app.log").read_text()


def test_an_app_that_fails_on_a_made_up_result_is_not_blamed(project):
    unscripted = {"id": "c", "prompt": "A-1", "expect": FIND}
    ran = app(project, [unscripted], (RUNS, f'json.loads({RUNS})["paid"]')).run()
    assert (ran.code, "give its calls a `result`" in ran.comment) == (0, True)
    assert "Safe to merge" not in ran.comment


def test_a_request_that_the_provider_refuses_is_no_outage(project):
    def strict(request):
        refusal = http_error(400, {"error": {"message": "no such key: extra"}})
        return refusal if "extra" in json.dumps(request.body) else model(request)

    cases = [ANSWERED | {"id": f"c{n}"} for n in range(4)]
    edit = ('"content": result', '"content": result, "extra": 1')
    ran = app(project, cases, edit, script=strict, max_errors=9).run()
    assert (ran.code, ran.kinds, "no such key" in ran.comment) == (1, ["request_refused"], True)


def test_signed_reasoning_must_go_back(project):
    def signing(request):
        function = {"name": "find_order", "arguments": '{"order_id": "A-1"}'}
        made = {"id": "1", "type": "function", "function": function}
        message = {
            "role": "assistant",
            "tool_calls": [made],
            "reasoning_content": "Look it up first.",
        }
        return http_error(200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]})

    app(project, script=signing).baseline()
    kept = 'messages.append({"role": "assistant", "tool_calls": reply["tool_calls"]})'
    assert edited(project, ("messages.append(reply)", kept)).run().kinds == ["context_lost"]


def test_calls_that_come_together_each_get_their_own_result(project):
    wanted = [{"tool": "find_order", "arguments": {"order_id": n}, "result": n * 2} for n in "AB"]
    steps = [{"expect": {"calls": wanted}}, {"expect": {"text": {"equals": "BB AA"}}}]

    def script(request):
        both = calls(*(call("find_order", {"order_id": n}) for n in "BA"))
        return text(" ".join(request.results)) if request.results else both

    assert (
        app(project, [{"id": "c", "prompt": "Both", "steps": steps}], script=script).run().code == 0
    )


def test_a_later_message_goes_through_the_app_with_its_earlier_answers(project):
    steps = [{"expect": {"no_call": True}}, {"user": "It is A-1", "expect": FIND}]
    takes = ("def answer(prompt: str)", "def answer(prompt, history)")
    uses = (
        '{"role": "user", "content": prompt}]',
        '*history, {"role": "user", "content": prompt}]',
    )
    app(project, [{"id": "c", "prompt": "Hi", "steps": steps}], takes, uses).baseline()
    said = [message.text for message in project.model.requests[-1].messages]
    assert said == ["Hi", "Hello there.", "It is A-1"]
    assert edited(project, takes).run().kinds == ["context_lost"]


def guarded(words):
    return (
        "    for _ in range(5):",
        f"""    guard = [{{"role": "user", "content": "Be {words}.\\nJudge: " + prompt}}]
    if ask_model(guard, tools=False)["content"] == "BLOCK":
        return "No."
    for _ in range(5):""",
    )


WITHOUT_TOOLS = (
    ("def ask_model(messages: list[dict[str, Any]])", "def ask_model(messages, tools=True)"),
    ("in TOOLS.values()]", "in TOOLS.values() if tools]"),
)


def test_an_edit_to_a_guardrail_is_listed_and_blamed_and_its_requests_are_counted_apart(project):
    app(project, [ONE_STEP, HELLO], *WITHOUT_TOOLS, guarded("lenient")).baseline()
    ran = edited(project, *WITHOUT_TOOLS, guarded("strict")).run("--blame")
    assert (ran.code, ran.kinds) == (1, ["model_not_asked"])
    assert [change["piece"] for change in ran.target["changes"]] == ["system@aside 1"]
    assert ran.target["blame"]["lines"] == ["Be strict."]
    assert "for the app's own guardrails" in ran.output


def test_a_scorer_of_the_closing_text_is_not_paid_for(project):
    scores = f'ask_model([{{"role": "user", "content": reply["content"]}}], False); {ANSWERS}'
    ran = app(project, [ONE_STEP], *WITHOUT_TOOLS, (ANSWERS, scores)).run()
    assert (ran.code, len(project.model.requests)) == (0, 1)


def test_a_baseline_that_does_not_know_what_the_app_did_is_not_safe(project):
    path = app(project).baseline().folder / "toolcall-baseline.json"
    stored = json.loads(path.read_text())
    del stored["targets"]["bot"]["cases"]["c"]["app_did"]
    path.write_text(json.dumps(stored))
    ran = project.run()
    assert (ran.code, "Safe to merge" in ran.comment) == (0, False)


def test_drills_play_against_the_app_with_no_glue(project):
    app(project)
    chosen = ("--case", "find_order/valid", "--case", "find_order/wrong_type/*")
    ran = project.cli("drill", *chosen)
    assert {name: case["status"] for name, case in ran.cases.items()} == {
        "find_order/valid": "pass",
        "find_order/wrong_type/order_id": "fail",
    }
    assert "the tool ran, as find_order" in ran.output
    assert not (project.folder / "ran").exists()


def test_a_function_that_no_longer_fits_its_tool_is_red_even_in_an_edited_case(project):
    app(project, max_drop="100%").baseline()
    offered = "describe = {each: describe(each) for each in TOOLS.values()}.get"
    changed = "find_order.__code__, find_order.__doc__ = (lambda: None).__code__, None"
    gone = ("def answer(", f"{offered}\n{changed}\ndef answer(")
    ran = app(project, [ONE_STEP | {"prompt": "Was A-1 paid?"}], gone, max_drop="100%").run()
    assert (ran.code, ran.kinds) == (1, ["call_lost"]), ran.output


def test_a_constant_is_not_taken_for_the_made_up_result(project):
    app(project, [ONE_STEP | {"expect": FIND}]).baseline()
    assert edited(project, ('"content": result', '"content": "ok"')).run().kinds == ["result_lost"]


def test_a_text_check_on_an_app_that_says_nothing_is_not_safe(project):
    ran = app(project, [ANSWERED], (ANSWERS, "return None")).baseline().run()
    assert "Safe to merge" not in ran.comment and "gave no answer in `c`" in ran.comment


def test_a_renamed_tool_keeps_what_the_app_did_with_it(project):
    app(project).baseline()
    assert project.cli("rename", "find_order", "get_order").code == 0
    recorded = (project.folder / "toolcall-baseline.json").read_text()
    assert "ran:get_order" in recorded and "find_order" not in recorded
