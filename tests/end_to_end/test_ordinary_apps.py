"""Apps with routers, reworded prompts and agents that have no tools."""

from itertools import count

from app_support import HAND_OFF, broken_by, edit, noted, shop
from gate.testing import call, text
from support import finds, lookups, right

ENTRY = {"entry": "shop:answer"}
EXPLAINS = {"id": "c", "prompt": "A-1", "expect": {"no_call": True, "text": {"contains": "days"}}}
BILLING = "system, tools = BILLING, [REFUND]"


def explains(request):
    return call("transfer_to_billing") if request.tools else text("In five days.")


def handing_off(project, script=explains, case=EXPLAINS, then="system, tools = BILLING, None"):
    shop(project, [case], script, ENTRY, HAND_OFF | {"model": "other"}, temperatures=[0])
    edit(project, BILLING, then)
    return project


def test_an_agent_without_tools_is_overridden_tracked_and_blamed(project):
    handing_off(project, broken_by("Say no", explains)).baseline()
    last = project.model.requests[-1]
    assert (last.tools, last.body["model"], last.temperature) == ((), "other", 0)
    edit(project, "Ask for nothing.", "Say no.")
    ran = project.run("--blame")
    assert [change["piece"] for change in ran.target["changes"]] == ["system@transfer_to_billing"]
    assert (ran.code, ran.target["blame"]["lines"]) == (1, ["Say no."])


def test_its_reply_is_graded_after_the_whole_history_even_if_the_app_is_silent(project):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]
    handing_off(project, case=EXPLAINS | {"history": history})
    edit(project, 'return message["content"]', "return")
    assert project.run().trial["status"] == "pass"
    said = [message.text for message in project.model.requests[-1].messages]
    assert said == ["Hi", "Hello.", "A-1", "", "real transfer_to_billing"]


def test_a_call_from_an_agent_without_tools_is_a_finding_and_never_runs(project):
    ran = handing_off(project, lambda _: call("transfer_to_billing")).run("--confirm", 0)
    assert (ran.kinds, noted(project, "ran")) == (["unknown_tool"], ["transfer_to_billing"])


def test_a_tools_own_request_and_a_router_may_come_before_the_next_agent(project):
    def script(request):
        return right(request) if "refund" in request.tools else explains(request)

    handing_off(project, script, lookups(1)[0], 'ask("Sum up.", messages[:1]); tools = None')
    route = 'if not tools: ask("Route.", messages); system, tools = BILLING, [REFUND, FIND]'
    edit(project, "message = ask(", f"{route}\n        message = ask(")
    ran = project.run()
    assert ran.trial["status"] == "pass"
    assert [r.body["model"] for r in project.model.requests] == ["other", "own", "other", "other"]
    prompts = ran.target["setup"]["system"]
    assert prompts["system@transfer_to_billing"] == ["You handle refunds.", "Ask for nothing."]


def test_confirm_asks_a_router_again(project):
    def routing(wrong_times):
        asked = count()

        def script(request):
            if request.tools:
                return right(request)
            return text("chat" if "A-" in request.prompt and next(asked) < wrong_times else "shop")

        return script

    more = 'if ask("Route.", messages)["content"] == "chat": return "Hello."'
    shop(project, lookups(1), routing(0), ENTRY, more=more, temperatures=[0], confirm=7).baseline()
    assert project.run("--cache", "cache", script=routing(1)).code == 0
    assert project.run("--cache", "cache", "--offline").code == 0


def test_a_prompt_that_is_reworded_only_now_and_then_is_no_memory(project):
    replies = iter(["Hello! What can you help me with?", "Order B"])
    more = 'messages = [{"role": "user", "content": ask("Reword.", messages)["content"]}]'

    def script(request):
        return right(request) if request.tools else text(next(replies, request.prompt))

    ran = shop(project, lookups(1), script, ENTRY, more=more, temperatures=[0]).run()
    assert (ran.code, "starts it anew" in ran.output) == (0, False)


def test_a_prompt_may_arrive_reworded_in_the_system_prompt(project):
    more = 'system += prompt.upper(); messages = [{"role": "user", "content": "A-1"}]'
    case = {"id": "c", "prompt": "Find it", "expect": finds("A-1")}
    assert shop(project, [case], app=ENTRY, more=more, temperatures=[0]).run().code == 0
