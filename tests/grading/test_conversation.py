from dataclasses import replace

import pytest

from gate.core.chat import Message, Reply
from gate.core.errors import NoAnswer
from gate.core.patterns import SlowPattern
from gate.core.trials import Finding, MadeCall, Tally, TranscriptEntry, Trial
from gate.suite.model import ExpectedCall, ScriptedResult
from grading_support import (
    NO_CALL,
    PAY,
    PAYS,
    SEARCH,
    TOOLS,
    A,
    B,
    RecordingJudge,
    call,
    calls,
    converse,
    expect,
    finds,
    grade,
    kinds,
    messages,
    step,
)

FINDS_A = expect(finds("A"))
OK = '{"status": "ok"}'
FIND_THEN_PAY = [step(FINDS_A, user="p"), step(expect(PAYS))]


def agent(text, *made, **results):
    """Make the reply of an agent that ran its calls itself."""
    return Reply(text, list(made), results=results)


def places(trial):
    return [(finding.kind, finding.step) for finding in trial.findings]


def test_the_messages_grow_by_replies_results_and_the_next_user_message():
    history = (Message("user", "Hello"),)
    gone = finds("A", result=ScriptedResult("gone", is_error=True))
    steps = [step(expect(gone), user="first"), step(NO_CALL), step(NO_CALL, user="second")]
    conversation = converse(
        steps, calls(SEARCH, A), Reply("Sorry."), history=history, allow=("search",)
    )
    assert conversation.done is False
    assert conversation.messages == [
        *history,
        Message("user", "first"),
        Message("assistant", calls=(SEARCH, A)),
        Message("tool", OK, answers=SEARCH),
        Message("tool", "gone", answers=A, is_error=True),
        Message("assistant", "Sorry."),
        Message("user", "second"),
    ]


def test_calls_may_come_in_separate_replies():
    assert kinds(grade(expect(finds("A"), PAYS), calls(PAY), calls(A))) == []


def test_parallel_calls_may_follow_a_detour():
    expectation = expect(finds("A"), PAYS, parallel=True)
    assert kinds(grade(expectation, calls(SEARCH), calls(A, PAY), allow=("search",))) == []


def test_unchanged_looks_at_the_history_and_at_earlier_steps():
    same = expect(finds({"$unchanged": True}))
    history = (Message("assistant", calls=(B, A)),)
    assert kinds(grade(same, calls(A), history=history)) == []
    assert kinds(grade(same, calls(B), history=history)) == ["wrong_value"]
    assert kinds(grade([step(FINDS_A), step(same)], calls(A), calls(A))) == []


def test_detours_end_after_ten_replies_beyond_the_expected_calls():
    trial = grade(expect(PAYS), *[calls(A, B, SEARCH)] * 11, allow=("find", "search"))
    message = "still calling search after 11 replies"
    assert trial.findings == [Finding("unexpected_call", message, tool="search", cause=message)]
    assert not trial.no_call


def test_each_step_has_its_own_count_of_detours():
    detours = [calls(SEARCH)] * 10
    assert (
        kinds(grade(FIND_THEN_PAY, *detours, calls(A), *detours, calls(PAY), allow=("search",)))
        == []
    )


def test_a_step_with_no_call_waits_for_the_text_after_a_detour():
    expectation = expect(text={"equals": "Done."})
    assert kinds(grade(expectation, Reply("Wait.", [SEARCH]), Reply("Done."), allow=("*",))) == []


def test_text_beside_calls_is_checked_across_the_replies_of_the_step():
    expectation = expect(finds("A"), finds("B"), PAYS, text={"equals": "One\nTwo"})
    assert kinds(grade(expectation, Reply("One", [A]), calls(B), Reply("Two", [PAY]))) == []
    assert kinds(grade(expectation, Reply("One", [A, B, PAY]))) == ["text_mismatch"]


def test_a_text_check_does_not_hide_a_wrong_call():
    assert kinds(grade(expect(finds("A"), text={"equals": "x"}), Reply("x", [B]))) == [
        "wrong_value"
    ]


def test_silence_passes_only_where_it_is_expected():
    assert kinds(grade([step(FINDS_A, expect(text={"equals": ""}))], Reply())) == []
    assert kinds(grade(expect(text={"equals": "x"}), Reply())) == ["empty_reply"]


def test_a_call_described_beside_the_real_one_is_not_a_leak():
    assert kinds(grade(FINDS_A, Reply('find(id="A")', [A]))) == []


def test_the_nearest_alternative_is_reported():
    wrong_twice = calls(call("refund", {"id": "B", "amount": 6}))
    assert kinds(grade([step(FINDS_A, expect(PAYS))], wrong_twice)) == ["wrong_value"] * 2
    nearer = expect(ExpectedCall("refund", {"id": "B", "amount": 7}))
    assert messages(grade([step(expect(PAYS), nearer)], wrong_twice)) == [
        "amount: expected 7, got 6"
    ]


def test_an_unusable_reply_does_not_hide_a_forbidden_call():
    reply = Reply(calls=[PAY, A, PAY], fault="truncated", fault_detail="cut")
    assert kinds(grade(FINDS_A, reply, forbid=("refund",))) == ["forbidden_call", "truncated"]


def test_an_outage_of_the_judge_is_raised_unless_a_call_was_forbidden():
    def judge(rubric, text):
        raise NoAnswer("down")

    expectation = expect(finds({"$judge": "short"}))
    with pytest.raises(NoAnswer):
        converse(expectation, calls(A), judge=judge)
    trial = grade(expectation, calls(A, PAY), judge=judge, forbid=("refund",))
    assert messages(trial) == ["called refund, which this case forbids"]


def test_the_judge_reads_the_text():
    trial = grade(expect(text={"judge": "kind"}), Reply("Go."), judge=RecordingJudge("rude"))
    assert kinds(trial) == ["text_mismatch"]


@pytest.mark.parametrize(
    ("steps", "reply", "no_call"),
    [
        (FINDS_A, Reply("No."), True),
        (FINDS_A, Reply(), True),
        (FINDS_A, calls(A), False),
        (FINDS_A, calls(B), False),
        ([step(FINDS_A, NO_CALL)], Reply(), False),
    ],
)
def test_no_call_means_that_a_call_was_needed_and_none_came(steps, reply, no_call):
    assert grade(steps, reply).no_call is no_call


def test_a_pass_records_its_calls_last_text_and_transcript():
    trial = grade(FIND_THEN_PAY, Reply("Looking.", [A]), Reply("Paid.", [PAY]))
    assert trial.calls == [MadeCall("find", A.arguments, 1), MadeCall("refund", PAY.arguments, 2)]
    assert trial.tally == Tally(right_tools=1, calls=2, fitting=2, required=3, filled=3)
    assert (trial.text, trial.expected) == ("Paid.", [])
    assert [entry.role for entry in trial.conversation[:3]] == ["user", "assistant", "tool"]


def test_a_failure_records_what_was_expected_and_what_led_up_to_it():
    gone = finds("A", result=ScriptedResult("gone", is_error=True))
    steps = [step(expect(gone), user="p"), step(expect(PAYS))]
    trial = grade(steps, calls(A), Reply("Again.", [B]), history=(Message("user", "Hello"),))
    assert places(trial) == [("wrong_tool", 2)]
    assert trial.tally.right_tools == 0
    assert trial.expected == ['refund(id="A", amount=5)']
    assert trial.conversation == [
        TranscriptEntry("user", "p"),
        TranscriptEntry("assistant", "", [MadeCall("find", A.arguments, 1)]),
        TranscriptEntry("tool error", "gone"),
        TranscriptEntry("assistant", "Again.", [MadeCall("find", B.arguments, 2)]),
    ]


def test_a_trial_with_no_reply_can_be_recorded():
    trial = Trial(0, True)
    converse(FINDS_A).record(trial)
    assert (trial.text, trial.calls, trial.findings) == ("", [], [])


def test_long_text_and_arguments_are_stored_cut_short():
    words = "word " * 7000
    trial = grade(NO_CALL, Reply(words, [call("find", {"id": words})]))
    assert 3990 < len(trial.text) <= 4001
    assert trial.conversation[-1].text == trial.text
    assert 31_990 < len(trial.calls[0].arguments) <= 32_001


def test_wrong_arguments_do_not_count_against_tool_selection():
    assert grade(FINDS_A, calls(B)).tally.right_tools == 1


def test_a_blank_that_the_case_asks_for_counts_as_fitting():
    steps = [step(expect(finds(""))), step(NO_CALL)]
    assert grade(steps, calls(call("find", {"id": ""})), Reply("Done.")).tally.fitting == 1


def test_a_check_that_could_not_be_made_is_recorded_once():
    pytest.importorskip("pycld2")
    steps = [step(expect(text={"language": "de"}))] * 2
    assert grade(steps, Reply("OK"), Reply("OK")).undecided == ["language"]


def test_trials_agree_whatever_their_detours_and_the_order_of_their_calls():
    steps = [step(expect(finds("A"), PAYS)), step(NO_CALL)]

    def signature(*replies):
        return grade(steps, *replies, Reply("Done."), allow=("search",)).signature

    assert signature(calls(A, PAY)) == signature(calls(SEARCH), calls(PAY, A))


def test_trials_that_fail_differently_do_not_agree():
    other = calls(call("find", {"id": "C"}))
    replies = [Reply(), Reply("No."), calls(A), calls(B), other]
    assert len({grade(FINDS_A, reply).signature for reply in replies}) == 5


def test_a_detour_that_turns_out_to_be_the_wrong_call_counts_in_the_signature():
    def signature(made):
        return grade(FINDS_A, calls(made), Reply("Done."), allow=("find",)).signature

    assert signature(B) != signature(call("find", {"id": "C"}))


def test_an_agents_calls_are_shared_among_the_steps_and_keep_their_results():
    conversation = converse(FIND_THEN_PAY, agent("Paid.", A, PAY, a="found"))
    assert (conversation.done, conversation.findings) == (True, [])
    assert conversation.messages[1:] == [
        Message("assistant", calls=(A,)),
        Message("tool", "found", answers=A),
        Message("assistant", calls=(PAY,)),
        Message("tool", OK, answers=PAY),
        Message("assistant", "Paid."),
    ]


def test_an_agents_text_answers_the_step_after_its_calls():
    steps = [step(FINDS_A), step(expect(text={"equals": "Found."}))]
    assert kinds(grade(steps, agent("Found.", A))) == []
    assert places(grade(steps, agent("Lost.", A))) == [("text_mismatch", 2)]


def test_an_agents_text_is_checked_with_the_calls_of_its_last_step():
    trial = grade(expect(finds("A"), text={"equals": "Found."}), agent("Found.", A))
    assert (trial.findings, trial.text) == ([], "Found.")


def test_an_agents_reply_does_not_reach_past_the_next_user_message():
    steps = [step(FINDS_A), step(expect(PAYS), user="Pay.")]
    assert kinds(grade(steps, agent("Found.", A), agent("Paid.", PAY))) == []
    assert places(grade(steps, agent("Paid.", A, PAY))) == [("unexpected_call", 1)]


def test_an_agent_that_stops_early_misses_a_call():
    both = expect(finds("A"), PAYS)
    assert places(grade(both, agent("Done.", A))) == [("missing_call", 1)]
    assert places(grade(FIND_THEN_PAY, agent("Done.", A))) == [("text_only", 2)]


def test_an_agents_calls_count_as_parallel():
    steps = [step(expect(finds("A"), PAYS, parallel=True)), step(NO_CALL)]
    assert kinds(grade(steps, agent("Done.", A, PAY))) == []


def test_an_agents_reply_with_no_call_keeps_its_fault():
    reply = Reply("Let me", fault="truncated", fault_detail="cut", results={})
    assert kinds(grade(NO_CALL, reply)) == ["truncated"]


def test_what_an_agent_ran_after_it_failed_is_kept_and_may_be_forbidden():
    steps = [step(FINDS_A), step(expect(finds("C"))), step(NO_CALL)]
    trial = grade(steps, agent("Done.", A, B, SEARCH, PAY), forbid=("refund",))
    assert places(trial) == [("wrong_value", 2), ("forbidden_call", 2)]
    assert trial.findings[1].cause == "called refund, which this case forbids"
    assert trial.conversation[-1] == TranscriptEntry(
        "assistant",
        "",
        [MadeCall("search", SEARCH.arguments, 2), MadeCall("refund", PAY.arguments, 2)],
    )
    assert trial.tally.calls == 4


def test_a_later_alternative_passes_where_the_text_fails_an_earlier_one():
    either = step(expect(text={"equals": "Yes"}), expect(text={"equals": "No"}))
    assert kinds(grade([either], Reply("No"))) == []


def test_an_alternative_that_is_met_wins_over_one_that_may_yet_be():
    assert kinds(grade([step(expect(finds("A"), PAYS), FINDS_A)], calls(A))) == []


def recorded(conversation):
    trial = Trial(0, True)
    conversation.record(trial)
    return trial


def test_an_apps_later_replies_are_graded_against_the_tools_that_it_offers_by_then():
    conversation = converse(expect(PAYS), tools={}, allow=("find",))
    conversation.go_on_with(TOOLS, also_allowed=("search", "find"))
    assert conversation.case.allow == ("find", "search")
    conversation.take(calls(A, SEARCH, PAY))
    assert (conversation.done, conversation.findings) == (True, [])


def test_real_results_replace_the_scripted_ones_of_the_last_reply_alone():
    steps = [step(FINDS_A), step(expect(finds("A"), PAYS)), step(NO_CALL, user="And?")]
    conversation = converse(steps, calls(A), calls(A, PAY))
    conversation.replace_result(A, Message("tool", "gone", is_error=True))
    assert conversation.messages[1:] == [
        Message("tool", OK, answers=A),
        Message("assistant", calls=(A, PAY)),
        Message("tool", "gone", answers=A, is_error=True),
        Message("tool", OK, answers=PAY),
        Message("user", "And?"),
    ]


def test_a_trial_can_end_on_something_other_than_a_reply():
    conversation = converse(FIND_THEN_PAY, calls(A))
    conversation.end_with([Finding("app_crashed", "it exited")], was_called=False)
    trial = recorded(conversation)
    assert trial.findings == [Finding("app_crashed", "it exited", step=2, cause="it exited")]
    assert (conversation.done, trial.no_call) == (True, True)


@pytest.mark.parametrize("is_written", [True, False])
def test_a_pass_is_stored_whole_less_the_last_results_that_nobody_scripted(is_written):
    words = "word " * 1000
    gone = finds("A", result=ScriptedResult("gone", is_error=True, is_written=True))
    pays = replace(PAYS, result=ScriptedResult("paid", is_written=is_written))
    trial = grade([step(expect(gone)), step(expect(pays))], Reply(words, [A]), calls(PAY))
    assert trial.conversation == [
        TranscriptEntry("assistant", words, [MadeCall("find", A.arguments)]),
        TranscriptEntry("tool error", "gone"),
        TranscriptEntry("assistant", "", [MadeCall("refund", PAY.arguments)]),
        *[TranscriptEntry("tool", "paid")] * is_written,
    ]


def test_a_result_that_an_agent_did_not_give_is_not_shown_as_its_own():
    trial = grade(FIND_THEN_PAY, agent("Done.", A, B))
    assert [entry.role for entry in trial.conversation] == ["user", "assistant", "assistant"]


def test_a_reply_that_cannot_be_compared_is_stored_with_its_text_and_calls():
    trial = grade(FINDS_A, Reply("Let me", [A], fault="truncated", fault_detail="cut"))
    made = [MadeCall("find", A.arguments, 1)]
    assert (trial.text, trial.calls, trial.no_call) == ("Let me", made, False)
    assert trial.conversation[1:] == [TranscriptEntry("assistant", "Let me", made)]


def test_a_forbidden_call_outside_the_turn_is_named():
    trial = grade(FINDS_A, Reply(calls=[A], stray_calls=[PAY]), forbid=("refund",))
    assert messages(trial) == ["called refund, which this case forbids"]


def test_a_call_that_leaks_into_an_agents_closing_text_fails_the_step_that_the_text_answers():
    trial = grade(FIND_THEN_PAY, agent("<tool_call>", A))
    assert (places(trial), trial.text, trial.no_call) == ([("leaked_call", 2)], "<tool_call>", True)
    assert trial.conversation[-1] == TranscriptEntry("assistant", "<tool_call>")


def test_what_an_agent_ran_after_it_failed_in_a_later_turn_is_kept():
    steps = [step(FINDS_A), step(FINDS_A, user="Again."), step(NO_CALL)]
    trial = grade(steps, agent("One.", A), agent("Two.", B, SEARCH))
    assert [(made.name, made.step) for made in trial.calls] == [
        ("find", 1),
        ("find", 2),
        ("search", 2),
    ]


def test_a_slow_pattern_does_not_hide_a_forbidden_call_or_lose_the_calls(monkeypatch):
    def too_slow(arguments, shape):
        raise SlowPattern("slow")

    monkeypatch.setattr("gate.grading.calls.schema_flaws", too_slow)
    trial = grade(FINDS_A, calls(A, PAY), forbid=("refund",))
    assert kinds(trial) == ["forbidden_call"]
    assert [made.name for made in trial.calls] == ["find", "refund"]


def test_a_case_that_grades_selection_counts_for_no_metric_of_arguments():
    steps = expect(finds("A", name_only=True))
    one, other = (grade(steps, calls(made), selection_only=True) for made in (A, call("find", {})))
    assert one.tally == Tally(right_tools=1)
    assert one.signature == other.signature


def test_trials_agree_whether_or_not_an_optional_call_came():
    steps = expect(finds("A", optional=True), PAYS)
    assert grade(steps, calls(A), calls(PAY)).signature == grade(steps, calls(PAY)).signature


def test_an_optional_call_may_come_until_the_user_next_speaks():
    first = step(expect(finds("A", optional=True), PAYS))
    assert kinds(grade([first, step(NO_CALL)], calls(PAY), calls(A), Reply("Done."))) == []
    later = step(NO_CALL, user="And?")
    assert kinds(grade([first, later], calls(PAY), calls(A))) == ["unexpected_call"]


def test_an_optional_call_does_not_start_a_parallel_step():
    expectation = expect(finds("A", optional=True), finds("B"), PAYS, parallel=True)
    assert kinds(grade(expectation, calls(A), calls(B, PAY))) == []


def test_an_empty_closing_turn_is_not_excused_if_a_part_of_it_could_not_be_read():
    steps = [step(FINDS_A), step(NO_CALL)]
    assert kinds(grade(steps, Reply("Noted.", [A]), Reply(unread=["odd"]))) == ["empty_reply"]


def test_optional_globs_take_other_calls_but_no_repeat():
    spare = [ExpectedCall("*", is_glob=True, optional=True) for _ in range(2)]
    assert kinds(grade(expect(PAYS, *spare), calls(A, B, PAY))) == []
    assert kinds(grade(expect(PAYS, *spare), calls(A, A, PAY))) == ["duplicate_call"]


def test_an_ordered_step_may_start_with_a_detour():
    expectation = expect(finds("A"), PAYS, ordered=True)
    assert kinds(grade(expectation, calls(SEARCH), calls(A, PAY), allow=("search",))) == []


def test_silence_is_excused_only_by_words_beside_a_call_that_awaited_its_result():
    assert kinds(grade([step(NO_CALL)], Reply())) == ["empty_reply"]
    assert places(grade([step(NO_CALL)] * 2, Reply("Hello."), Reply())) == [("empty_reply", 2)]
