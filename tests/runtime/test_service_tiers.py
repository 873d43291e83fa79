from guard_support import POLICY, START, chat, history, stamp

from promptflight import Config, check


def test_a_report_and_a_loss_are_priced_at_the_requests_service_tier():
    requests = (chat(history("a", 0), stamp(0) + POLICY, service_tier=tier) for tier in (None, "flex"))
    standard, flex = (check(request, config=Config(), at=START) for request in requests)
    assert flex.cost.total * 2 == standard.cost.total
    assert flex.findings[0].dollars_per_1000_calls * 2 == standard.findings[0].dollars_per_1000_calls
