from app_support import HAND_OFF, REFUNDS, hands_off, shop


def test_a_hand_off_is_printed_and_the_apps_own_prompts_only_with_vv(project):
    shop(project, [REFUNDS], hands_off, target=HAND_OFF, temperatures=[0])
    output = project.run("-v").output
    assert [line.strip() for line in output.splitlines()[2:6]] == [
        "user: A-1",
        "model calls: transfer_to_billing({})",
        "tool: real transfer_to_billing",
        'model calls: refund({"id": "A-1"})',
    ]
    assert "You help with orders." not in output
    output = project.run("-vv").output
    assert "You help with orders." in output and "You handle refunds." in output
